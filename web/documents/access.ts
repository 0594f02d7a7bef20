import type { Access } from "../../sdk/react/access.ts";

export const STORE = "store/";

/** Where the caller may write: paths, and folders that end in `/`. */
export function writablePlaces({ documents = [] }: Access): string[] {
  return documents.filter(({ access }) => access === "write").map(({ path }) => path.replace(/\*\*$/, "") || STORE);
}

export function mayWrite(access: Access, path: string): boolean {
  return (
    path.startsWith(STORE) &&
    writablePlaces(access).some((place) => (place.endsWith("/") ? path.startsWith(place) : path === place))
  );
}
