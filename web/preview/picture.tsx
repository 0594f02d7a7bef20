import { type ReactNode, useEffect, useMemo, useState } from "react";
import { extensionOf, imageTypeOf, type PreviewProps } from "./file.ts";
import { isTooIntricate } from "./svg.ts";

export function Picture({ path, bytes, alt = path }: PreviewProps & { alt?: string }): ReactNode {
  const [source, setSource] = useState<string>();
  const [broken, setBroken] = useState<string>();
  useEffect(() => {
    // Not a blob's URL: an SVG opened from one would be a page of the console's origin.
    const reader = new FileReader();
    reader.addEventListener("load", () => setSource(String(reader.result)));
    reader.readAsDataURL(new Blob([bytes], { type: imageTypeOf(path) }));
    return () => reader.abort();
  }, [path, bytes]);
  const isRefused = useMemo(() => extensionOf(path) === "svg" && isTooIntricate(bytes), [path, bytes]);
  if (isRefused) return <span className="fw-muted">{path} is too intricate to show here.</span>;
  if (source && source === broken)
    return <span className="fw-muted">{path} is not a picture that this browser can show.</span>;
  return source && <img src={source} alt={alt} onError={() => setBroken(source)} />;
}
