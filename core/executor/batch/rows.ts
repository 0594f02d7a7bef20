/** Joins rows of JSON into pages of about `maxCharacters`. A row that would not fit starts the next page. */
export function packRows<Member>(
  members: readonly Member[],
  maxCharacters: number,
  rowOf: (member: Member) => string,
): { members: Member[]; json: string }[] {
  const pages: { members: Member[]; json: string }[] = [];
  let start = 0;
  let text = "";
  for (let index = 0; index < members.length; index++) {
    const row = rowOf(members[index] as Member);
    if (index > start && text.length + row.length > maxCharacters) {
      pages.push({ members: members.slice(start, index), json: `[${text}]` });
      start = index;
    }
    text = index === start ? row : `${text},${row}`;
  }
  if (start < members.length) pages.push({ members: members.slice(start), json: `[${text}]` });
  return pages;
}
