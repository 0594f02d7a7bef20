import { refuse } from "./errors.ts";

/** Gives it with no slash at its end. No refusal quotes the URL, which may hold a secret. */
export function parseGitUrl(given: string): string {
  if (/^((git\+)?ssh|git):\/\/|^[\w.-]+@[\w.-]+:/i.test(given))
    refuse("invalid_request", "Only https is spoken here, and not ssh or git://. Give the repository's https:// URL.");
  const url = URL.parse(given);
  if (url?.protocol !== "https:" && url?.protocol !== "http:")
    refuse("invalid_request", "That is no git URL. Give the whole URL, from https:// on, as git clone takes it.");
  if (url.username || url.password || url.search || url.hash)
    refuse(
      "invalid_request",
      "The URL must hold no user, password, query or fragment. Put a credential in a connection.",
    );
  // A host that decodes it would serve a repository outside a connection's gitUrl.
  if (/%(2f|5c)/i.test(url.pathname)) refuse("invalid_request", "The URL's path must not hold an escaped slash.");
  return url.origin + url.pathname.replace(/\/+$/, "");
}
