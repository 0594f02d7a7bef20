// What the search index holds of a document. It is worked out here and not by Postgres, whose own parser depends on the
// server's locale and finds no words in scripts without spaces. A change here needs a new TERMS_FORMAT.
import { hash } from "node:crypto";
import { stemmer } from "stemmer";
import { KIB } from "../limits.ts";
import { folderOf, isStored } from "./paths.ts";

export const TERMS_FORMAT = 2;

/** What follows is stored, and not searched. */
export const SEARCHED_MAX_BYTES = 512 * KIB;

/** Postgres refuses a vector of 1 MiB. Words that first appear past this are left out. */
const VECTOR_MAX_BYTES = 950 * KIB;
const WORD_MAX_CHARACTERS = 64;
const POSITIONS_MAX_COUNT = 8;
const POSITION_MAX = 16_383;

const UNSPACED_SCRIPTS = ["Han", "Hiragana", "Katakana", "Hangul", "Thai", "Lao", "Khmer", "Myanmar", "Tibetan"]
  .map((script) => `\\p{scx=${script}}`)
  .join("");
const LETTER = "[\\p{L}\\p{N}\\p{M}]";
/** Those scripts also claim some accents and the apostrophe, which belong to the word that they are in. */
const UNSPACED = `[[${LETTER}&&[${UNSPACED_SCRIPTS}]]--[\\u02b0-\\u036f]]`;
const RUN = new RegExp(`(${UNSPACED}+)|[${LETTER}--${UNSPACED}]+`, "gv");

/** Compatibility forms unfold into spaces and punctuation, which a vector's syntax would read. */
const NOT_LETTERS = /[^\p{L}\p{N}\p{M}]/gu;

/** With the vowel points of Hebrew and Arabic, which a writer may as well leave out. */
const ACCENTS = /[\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u0670]/g;

/** Normalizing sorts each row of marks, in quadratic time. No language has more than 30 in a row (UAX #15). */
const SURPLUS_MARKS = /([\p{M}\uff9e\uff9f]{30})[\p{M}\uff9e\uff9f]+/gu;

const normalized = (run: string, form: string): string => run.replace(SURPLUS_MARKS, "$1").normalize(form);

/** The same for all cases of a text, and the fold of a part is a part of the fold. */
const foldCase = (text: string): string => text.toLowerCase().toUpperCase();

function wordOf(run: string): string {
  const plain = /^\w+$/.test(run) ? run : foldCase(normalized(run, "NFKD").replace(ACCENTS, ""));
  const word = plain.toLowerCase().replace(NOT_LETTERS, "");
  if (word.length > WORD_MAX_CHARACTERS) return hash("sha1", word);
  return /^[a-z]+$/.test(word) ? stemmer(word) : word;
}

/** Where a script has no spaces, each character and each pair of neighbours is a word. A query needs only the pairs. */
export function* wordsOf(text: string, use: "index" | "query"): Generator<{ word: string; at: number }> {
  for (const { 0: run, 1: unspaced, index: at } of text.matchAll(RUN)) {
    if (!unspaced) {
      const word = wordOf(run);
      if (word) yield { word, at };
      continue;
    }
    const characters = [...normalized(run, "NFKC").replace(NOT_LETTERS, "")];
    for (const [index, character] of characters.entries()) {
      const place = at + Math.min(index, run.length - 1);
      if (use === "index" || characters.length === 1) yield { word: character, at: place };
      if (index + 1 < characters.length) yield { word: character + characters[index + 1], at: place };
    }
  }
}

/** Each three neighbouring bytes, hashed to 15 bits, which bounds what one document adds to the index. */
export function gramsOf(text: string): string[] {
  const bytes = Buffer.from(foldCase(text));
  const grams = new Set<number>();
  for (let at = 0; at + 3 <= bytes.length; at++) grams.add(Math.imul(bytes.readUIntBE(at, 3), 0x9e3779b1) >>> 17);
  return Array.from(grams, (gram) => gram.toString(32));
}

/** A document has this term for each folder above it, so the index itself narrows a search to a caller's share. */
export function placeTerm(projectId: string, folder: string): string {
  return `/${hash("sha1", `${projectId}/${folder}`).slice(0, 12)}`;
}

export const parentOf = (folder: string): string => folderOf(folder.slice(0, -1));

/** The root is the program's alone. */
function placesOf(projectId: string, path: string): string[] {
  const folders = isStored(path) ? [] : [""];
  for (let folder = folderOf(path); folder; folder = parentOf(folder)) folders.push(folder);
  return folders.map((folder) => placeTerm(projectId, folder));
}

/** For a word of a document's name or first heading. */
export const titleTerm = (word: string): string => `^${word}`;

export interface Terms {
  /** Both are the text of a `tsvector`. */
  words: string;
  grams: string;
}

export function termsOf(projectId: string, path: string, text: string): Terms {
  const heading = /^\ufeff?\s*#+ (.{1,200})/.exec(text)?.[1] ?? "";
  const title = Array.from(wordsOf(`${path.slice(folderOf(path).length)} ${heading}`, "index"), ({ word }) => word);
  const positions = new Map<string, string[]>();
  let [position, bytes] = [0, 0];
  function add(word: string, weight = ""): void {
    position = Math.min(position + 1, POSITION_MAX);
    const known = positions.get(word);
    if (known && (known.length >= POSITIONS_MAX_COUNT || position === POSITION_MAX)) return;
    bytes += known ? 2 : Buffer.byteLength(word) + 9;
    if (bytes <= VECTOR_MAX_BYTES) positions.set(word, [...(known ?? []), position + weight]);
  }
  for (const word of title) add(word, "A");
  for (const { word } of wordsOf(text, "index")) add(word);
  const places = placesOf(projectId, path);
  const counted = Array.from(positions, ([word, found]) => `${word}:${found.join(",")}`);
  return {
    words: [...places, ...title.map(titleTerm), ...counted].join(" "),
    grams: [...places, ...gramsOf(text)].join(" "),
  };
}

const ENCODING_BY_MARK = new Map([
  ["fffe", "utf-16le"],
  ["feff", "utf-16be"],
]);

/** The text to search in a document that begins with `head`. Empty for one that is no text. */
export function searchedText(head: Uint8Array, contentType: string): string {
  const bytes = head.subarray(0, SEARCHED_MAX_BYTES);
  const marked = ENCODING_BY_MARK.get(Buffer.from(bytes.subarray(0, 2)).toString("hex"));
  // Spreadsheets still save text in Windows's own encoding.
  for (const encoding of [marked ?? "utf-8", ...(contentType.startsWith("text/") ? ["windows-1252"] : [])]) {
    try {
      // As a stream, since the cut may be inside a character.
      const stream = bytes.length === SEARCHED_MAX_BYTES;
      const text = new TextDecoder(encoding, { fatal: true, ignoreBOM: false }).decode(bytes, { stream });
      return text.includes("\0") && !contentType.startsWith("text/")
        ? ""
        : text.replaceAll("\0", " ").replaceAll("\r\n", "\n");
    } catch {
      // It is not in this encoding.
    }
  }
  return "";
}
