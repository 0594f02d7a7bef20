// A view's state is in its URL, so that it can be shared, reloaded and gone back to.
import { navigate, usePathname, useSearch } from "wouter/use-browser-location";

/** Undefined takes the field out. */
export function setSearch(changes: Record<string, string | undefined>, { replace = true } = {}): void {
  const query = new URLSearchParams(location.search);
  for (const [name, value] of Object.entries(changes)) {
    if (value) query.set(name, value);
    else query.delete(name);
  }
  navigate(location.pathname + (query.size > 0 ? `?${query}` : ""), { replace });
}

export function useSearchFields(): Record<string, string | undefined> {
  return Object.fromEntries(new URLSearchParams(useSearch()));
}

function decoded(segment: string): string {
  try {
    return decodeURIComponent(segment);
  } catch {
    return segment;
  }
}

export function useSegments(): string[] {
  return usePathname().split("/").filter(Boolean).map(decoded);
}

/** Those after the section's own: `["abc"]` at `/projects/ID/runs/abc`, and `["members"]` at `/settings/members`. */
export function useSectionSegments(): string[] {
  const segments = useSegments();
  return segments.slice(segments[0] === "projects" && segments[1]?.startsWith("prj_") ? 3 : 1);
}
