// Everything that the command prints passes through here. Results go to stdout, and all else to stderr.

/** Characters with which text could move the cursor, command the terminal or reorder a line. */
const UNSAFE_CHARACTER = /(?![\n\t])[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu;

/** Writes them as JSON does, so that JSON stays valid and keeps its meaning. */
export function harmless(text: string): string {
  return text
    .replaceAll("\r\n", "\n")
    .replace(UNSAFE_CHARACTER, (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

export function print(text: string): void {
  process.stdout.write(`${harmless(text)}\n`);
}

export function notice(text: string): void {
  process.stderr.write(`${harmless(text)}\n`);
}

export function formatJson(value: unknown): string {
  return JSON.stringify(value ?? null, null, 2);
}

/** Prints the value with `--json`, and the text otherwise. */
export function show({ json }: { json?: boolean }, value: unknown, text: string): void {
  print(json ? formatJson(value) : text);
}

export function formatColumns(rows: string[][]): string {
  const cells = rows.map((row) => row.map(harmless));
  const widths: number[] = [];
  for (const row of cells) {
    for (const [column, cell] of row.entries()) widths[column] = Math.max(widths[column] ?? 0, cell.length);
  }
  return cells
    .map((row) =>
      row
        .map((cell, column) => cell.padEnd(widths[column] ?? 0))
        .join("  ")
        .trimEnd(),
    )
    .join("\n");
}

export function formatTable(headings: string[], rows: string[][], whenEmpty: string): string {
  return rows.length === 0 ? whenEmpty : formatColumns([headings, ...rows]);
}

export function indent(text: string): string {
  return text.replace(/^/gm, "  ");
}
