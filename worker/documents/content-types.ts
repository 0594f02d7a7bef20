import mime from "mime";

const UNKNOWN = "application/octet-stream";

export const essenceOf = (contentType: string): string => contentType.replace(/ *;.*/, "").toLowerCase();

/** What curl and other clients send when nobody has named a type. */
const UNSAID = new Set([UNKNOWN, "application/x-www-form-urlencoded"]);

/** What `fetch` sends with a string. The name says more, where it says anything. */
const OF_ANY_STRING = "text/plain;charset=UTF-8";

export function contentTypeOf(path: string, given?: string, fallback = UNKNOWN): string {
  if (given === OF_ANY_STRING) return contentTypeOf(path, undefined, given);
  if (given && !UNSAID.has(essenceOf(given))) return given.replace(/^[^;]*/, essenceOf);
  // The registry has these as video.
  return /\.([cm]?ts|tsx)$/.test(path) ? "text/plain" : (mime.getType(path) ?? fallback);
}

/** Types that no browser runs, or takes as a script or a style. Any XML can be a page. */
const INERT =
  /^(?!.*\+xml$)(text\/(plain|markdown|csv|yaml|calendar)|application\/(json|pdf|zip|gzip|msword|rtf|vnd\..+)|(image|audio|video|font)\/.+)$/;

/** For the API's own origin. A browser goes by the last type of a list, so no parameter but a charset is passed on. */
export function inertTypeOf(contentType: string): string {
  const essence = essenceOf(contentType);
  return INERT.test(essence) ? essence + (/; *charset=[\w-]+/i.exec(contentType)?.[0] ?? "") : UNKNOWN;
}
