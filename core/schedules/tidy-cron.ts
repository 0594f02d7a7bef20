const LONG_NAMES = `sunday monday tuesday wednesday thursday friday saturday
  january february march april june july august september october november december`.split(/\s+/);

/** One spelling for texts that differ in spaces, letter case or the length of names. */
export function tidyCron(text: string): string {
  return text
    .trim()
    .toLowerCase()
    .replace(/\s+/g, " ")
    .replace(/ ?([,-]) ?/g, "$1")
    .replace(/[a-z]{4,}/g, (word) => (LONG_NAMES.some((name) => name.startsWith(word)) ? word.slice(0, 3) : word));
}
