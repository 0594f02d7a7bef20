/** Longer ones would not fit in the cookie of a sign-in through a provider. */
const NEXT_MAX_CHARACTERS = 2000;
const BASE = "https://foldwork.invalid";

/** Where to go after signing in: the path, if a browser would stay on this origin with it, else the home page. */
export function nextPathOf(text: string | undefined): string {
  const url = text?.startsWith("/") ? URL.parse(text, BASE) : null;
  const path = url?.origin === BASE ? url.pathname + url.search + url.hash : "/";
  // "/.//host" has this origin, and a path that is itself a reference to another.
  return path.startsWith("//") || path.length > NEXT_MAX_CHARACTERS ? "/" : path;
}

export function signInPath(next: string, organization?: string): string {
  return `/sign-in?${new URLSearchParams({ next, ...(organization && { organization }) })}`;
}
