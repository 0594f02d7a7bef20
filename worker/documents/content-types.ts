import mime from "mime";

const UNKNOWN = "application/octet-stream";

export const essenceOf = (contentType: string): string => contentType.replace(/ *;.*/, "").toLowerCase();

/** What curl and other clients send when nobody has named a type. */
const UNSAID = new Set([UNKNOWN, "application/x-www-form-urlencoded"]);

export function contentTypeOf(path: string, given?: string, fallback = UNKNOWN): string {
  if (given && !UNSAID.has(essenceOf(given))) return given;
  // The registry has these as video.
  return /\.([cm]?ts|tsx)$/.test(path) ? "text/plain" : (mime.getType(path) ?? fallback);
}

/** Types that no browser runs, or takes as a script or a style. */
const INERT = /^(text\/(plain|markdown|csv)|application\/(json|pdf|zip)|image\/(png|jpeg|gif|webp|avif))$/;

/** For the API's own origin. A browser goes by the last type of a list, so parameters are not passed on. */
export function inertTypeOf(contentType: string): string {
  return INERT.test(essenceOf(contentType)) ? essenceOf(contentType) : UNKNOWN;
}
