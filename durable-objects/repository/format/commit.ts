import { invariant } from "../../../core/errors.ts";

export interface Author {
  name: string;
  email: string;
}

/** What the commit graph keeps of a commit. */
export interface CommitLinks {
  treeId: string;
  parentIds: string[];
  committedAtSeconds: number;
}

/** As git does, leaves out the characters that would end the field. */
const identityField = (text: string): string => text.replace(/[<>\n\0]/g, "").trim();

export function encodeCommit(links: CommitLinks, author: Author, message: string): Buffer {
  const identity = `${identityField(author.name)} <${identityField(author.email)}> ${links.committedAtSeconds} +0000`;
  const lines = [
    `tree ${links.treeId}`,
    ...links.parentIds.map((id) => `parent ${id}`),
    `author ${identity}`,
    `committer ${identity}`,
    "",
    message.endsWith("\n") ? message : `${message}\n`,
  ];
  return Buffer.from(lines.join("\n"));
}

/** An imported commit may have no time that can be read. */
const HEADER = /^tree \w{40}\n((?:parent \w{40}\n)*)author [^\n]*\n(?:committer [^\n]*> *(\d{1,18})\b)?/;
const TREE_LINE_BYTES = "tree \n".length + 40;
const PARENT_LINE_BYTES = "parent \n".length + 40;

/** Read from the bytes, since a part of the object's text would keep all of that in memory. */
export const idBefore = (content: Buffer, lineEnd: number): string =>
  content.toString("latin1", lineEnd - 41, lineEnd - 1);

export function parseCommit(content: Buffer): CommitLinks {
  const [, parents, seconds = 0] = HEADER.exec(content.toString("latin1")) ?? [];
  invariant(parents !== undefined, "a stored commit is malformed");
  const parentIds = Array.from({ length: parents.length / PARENT_LINE_BYTES }, (_, index) =>
    idBefore(content, TREE_LINE_BYTES + (index + 1) * PARENT_LINE_BYTES),
  );
  return { treeId: idBefore(content, TREE_LINE_BYTES), parentIds, committedAtSeconds: Number(seconds) };
}
