// Reads a .env file or a JSON object. Readers of .env files pass over what they do not understand, and disagree on
// the rest, so an entry goes to Node's only once it is known to have one meaning. Any text of a bad line could be a
// secret: messages give line numbers alone.
import { parseEnv } from "node:util";
import { type ParseError, parseTree } from "jsonc-parser";
import { refuse } from "../core/errors.ts";
import { exceedsBytes } from "../core/json.ts";
import { formatBytes, SECRET_MAX_BYTES, SECRETS_MAX_COUNT } from "../core/limits.ts";
import { SecretName } from "../core/names.ts";
import type { Secret } from "../core/protocol/link.ts";

interface Entry extends Secret {
  line: number;
}

type RefuseLine = (line: number, problem: string) => never;

/** A blank line, a comment, or a name and its value, which in quotes can take several lines. */
const ENTRY =
  /[^\S\n]*(?:(?:#[^\n]*)?|(?:export[ \t]+)?([^\s=]+)[^\S\n]*=([^\S\n]*(?:"[^"]*"|'[^']*'|`[^`]*`)?[^\n]*))(?:\n|$)/y;
const JSON_START = /^(?:\s*\/\/.*\n)*\s*\{/;
const QUOTED = /^("[^"]*"|'[^']*'|`[^`]*`)(\s*#.*)?$/;
const QUOTE_IT = "Put the value in single quotes to take it as it stands.";

const newlinesIn = (text: string): number => text.split("\n").length - 1;

function decode(bytes: Buffer, sourceName: string): string {
  const encoding = { fffe: "utf-16le", feff: "utf-16be" }[bytes.toString("hex", 0, 2)] ?? "utf-8";
  try {
    return new TextDecoder(encoding, { fatal: true }).decode(bytes).replace(/\r\n?/g, "\n");
  } catch {
    return refuse("invalid_request", `${sourceName} is not UTF-8 or UTF-16 text. Save it as UTF-8.`);
  }
}

/** `written` is a value with its quotes, and without its comment. */
function ambiguityOf(written: string, names: Set<string>): string | undefined {
  if (written.startsWith("'")) return undefined;
  if (/\$[{(]/.test(written) || written.matchAll(/\$(\w+)/g).some(([, name = ""]) => names.has(name)))
    return "the value seems to refer to a variable or a command, and none is expanded.";
  if (written.startsWith('"')) return /\\[^n]/.test(written) ? "in double quotes, \\n is the only escape." : undefined;
  if (written.startsWith("`")) return undefined;
  if (written.includes("#")) return "a # could be part of the value or start a comment.";
  if (/^[“”„‘’]/.test(written)) return "the value starts with a curly quote.";
  if (written.startsWith("=")) return "the value starts with a second =.";
  return written.endsWith("\\") ? "a backslash at the end could join the next line." : undefined;
}

function envEntries(text: string, refuseLine: RefuseLine): Entry[] {
  const entries: Entry[] = [];
  const names = new Set<string>();
  for (let at = 0, line = 1; at < text.length; ) {
    ENTRY.lastIndex = at;
    const [whole, name, rest = ""] =
      ENTRY.exec(text) ?? refuseLine(line, "expected NAME=value. A value of several lines needs quotes.");
    if (name !== undefined) {
      const written = /^\s*["'`]/.test(rest)
        ? (QUOTED.exec(rest.trim())?.[1] ??
          refuseLine(
            line,
            "a quote is not closed, or text follows it. Around a value that holds quotes, use another kind.",
          ))
        : rest.replace(/\s#.*/, "").trim();
      const ambiguity = ambiguityOf(written, names);
      if (ambiguity) refuseLine(line, `${ambiguity} ${QUOTE_IT}`);
      entries.push({ name, value: parseEnv(`VALUE=${written}\n`).VALUE ?? "", line });
      names.add(name);
    }
    at += whole.length;
    line += newlinesIn(whole);
  }
  return entries;
}

function jsonEntries(text: string, refuseLine: RefuseLine): Entry[] {
  const lineAt = (offset: number): number => 1 + newlinesIn(text.slice(0, offset));
  const errors: ParseError[] = [];
  const properties = parseTree(text, errors, { allowTrailingComma: true })?.children ?? [];
  if (errors[0]) refuseLine(lineAt(errors[0].offset), "this is not valid JSON.");
  let [line, from] = [1, 0];
  return properties.map(({ offset, children: [key, node] = [] }) => {
    line += newlinesIn(text.slice(from, offset));
    from = offset;
    if (!node || node.children) refuseLine(line, "a value must be a string, a number, true or false.");
    // A number keeps its digits as written, however many.
    const value =
      node.type === "string" || node.type === "null"
        ? (node.value ?? "")
        : text.slice(node.offset, node.offset + node.length);
    return { name: key?.value, value, line };
  });
}

/** An empty value is most often a template's blank, which must not wipe a working secret. */
export function parseSecretsFile(bytes: Buffer, sourceName: string): { secrets: Secret[]; emptyLines: number[] } {
  const refuseLine: RefuseLine = (line, problem) =>
    refuse("invalid_request", `${sourceName}, line ${line}: ${problem} Nothing was imported.`);
  const text = decode(bytes, sourceName);
  if (text.includes("\0")) refuse("invalid_request", `${sourceName} holds NUL bytes. Save it as UTF-8.`);
  const byName = new Map<string, Entry>();
  for (const entry of (JSON_START.test(text) ? jsonEntries : envEntries)(text, refuseLine)) {
    const { name, value, line } = entry;
    const { error } = SecretName.safeParse(name);
    if (error) refuseLine(line, `the name ${error.issues[0]?.message}.`);
    if (exceedsBytes(value, SECRET_MAX_BYTES))
      refuseLine(line, `the value is larger than the limit of ${formatBytes(SECRET_MAX_BYTES)}.`);
    const earlier = byName.get(name);
    if (earlier && earlier.value !== value)
      refuseLine(line, `line ${earlier.line} gives this name another value. Keep one of them.`);
    byName.set(name, entry);
  }
  const entries = [...byName.values()];
  const secrets = entries.filter(({ value }) => value !== "").map(({ name, value }) => ({ name, value }));
  if (secrets.length === 0) refuse("invalid_request", `${sourceName} holds no secret with a value.`);
  if (secrets.length > SECRETS_MAX_COUNT) {
    refuse(
      "too_large",
      `${sourceName} holds ${secrets.length} secrets, and a project holds at most ${SECRETS_MAX_COUNT}.`,
    );
  }
  return { secrets, emptyLines: entries.filter(({ value }) => value === "").map(({ line }) => line) };
}
