/** The files beside one, which its Markdown can link to and show. Paths are from the project's root. */
export interface Neighbours {
  pageOf(path: string): string;
  read(path: string): Promise<Uint8Array<ArrayBuffer>>;
}

export interface PreviewProps {
  path: string;
  bytes: Uint8Array<ArrayBuffer>;
  neighbours?: Neighbours;
}

export const extensionOf = (path: string): string => /\.(\w+)$/.exec(path)?.[1]?.toLowerCase() ?? "";

export function imageTypeOf(path: string): string | undefined {
  const extension = extensionOf(path);
  if (/^(png|jpeg|gif|webp|avif|bmp)$/.test(extension)) return `image/${extension}`;
  return extension === "jpg" ? "image/jpeg" : extension === "svg" ? "image/svg+xml" : undefined;
}

/** Undefined for an address that leads out of the project's files. */
export function resolvePath(from: string, href: string): string | undefined {
  const url = URL.parse(href, `file:///${from.split("/").map(encodeURIComponent).join("/")}`);
  if (url?.protocol !== "file:" || url.host) return undefined;
  try {
    const path = decodeURIComponent(url.pathname.slice(1));
    // From "..%2F", which would climb out of the files' pages to any other.
    return path.split("/").includes("..") ? undefined : path;
  } catch {
    return url.pathname.slice(1);
  }
}
