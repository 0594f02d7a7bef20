import { useQuery } from "@tanstack/react-query";
import { createContext, type ReactNode, use } from "react";
import { Markdown, OutsideLink } from "../../sdk/react/content/markdown.tsx";
import { Link } from "../../sdk/react/kit/index.ts";
import { Diagram } from "./diagram.tsx";
import { imageTypeOf, type PreviewProps, resolvePath } from "./file.ts";
import { Picture } from "./picture.tsx";

type Place = Omit<PreviewProps, "bytes">;

const PlaceContext = createContext<Place>({ path: "" });

const FENCES = new Map([["mermaid", Diagram]]);

function FileLink({ href, children }: { href: string; children: ReactNode }): ReactNode {
  const { path, neighbours } = use(PlaceContext);
  const target = resolvePath(path, href);
  if (target === undefined) return <OutsideLink href={href}>{children}</OutsideLink>;
  return neighbours && target !== path ? <Link to={neighbours.pageOf(target)}>{children}</Link> : children;
}

function FileImage({ src, alt }: { src: string; alt: string }): ReactNode {
  const { path, neighbours } = use(PlaceContext);
  const target = resolvePath(path, src);
  const { data: bytes } = useQuery({
    queryKey: ["picture", target && neighbours?.pageOf(target)],
    queryFn: () => neighbours?.read(String(target)),
    enabled: Boolean(target && imageTypeOf(target) && neighbours),
  });
  return target && bytes ? (
    <Picture path={target} bytes={bytes} alt={alt} />
  ) : (
    <FileLink href={src}>{alt || src}</FileLink>
  );
}

export function FileMarkdown({ text, path, neighbours }: Place & { text: string }): ReactNode {
  return (
    <PlaceContext value={{ path, neighbours }}>
      <Markdown text={text} Link={FileLink} Image={FileImage} fences={FENCES} />
    </PlaceContext>
  );
}

export default function MarkdownFile({ bytes, ...place }: PreviewProps): ReactNode {
  // Front matter would be read as a rule and a heading.
  const text = new TextDecoder().decode(bytes).replace(/^---\r?\n(.*?)\r?\n---(?=\r?\n)/s, "````yaml\n$1\n````");
  return <FileMarkdown text={text} {...place} />;
}
