// Markdown from people and agents. HTML in it stays text, and nothing in it is fetched unless the caller says how.
import "./markdown.css";
import { Component, type ComponentType, lazy, memo, type ReactNode, Suspense, useMemo } from "react";
import type { Components } from "react-markdown";
import { cut } from "../../../core/json.ts";
import { Loading } from "../kit/index.ts";
import { Code } from "./code.tsx";
import { costOfMarkdown, MARKDOWN_MAX_COST } from "./markdown-cost.ts";

export interface MarkdownProps {
  text: string;
  /** Given only addresses that are relative, or of the web or of mail. */
  Link?: ComponentType<{ href: string; children: ReactNode }>;
  /** By default an image is a link to itself. */
  Image?: ComponentType<{ src: string; alt: string }>;
  /** What shows a fenced block of that language, in place of its code. */
  fences?: Map<string, ComponentType<{ text: string }>>;
}

const ParsedMarkdown = lazy(() => import("./parsed-markdown.tsx"));

const PLAIN_MAX_CHARACTERS = 500_000;

/** A relative address would lead to some page of the console, or of a host, so it stays text. */
export function OutsideLink({ href, children }: { href: string; children: ReactNode }): ReactNode {
  const url = URL.parse(href.replace(/^\/\//, "https://"));
  if (!url || !/^(https?|mailto):$/.test(url.protocol)) return children;
  return (
    <a href={url.href} title={url.href} target="_blank" rel="noopener noreferrer">
      {children}
    </a>
  );
}

function componentsOf({ Link = OutsideLink, Image, fences }: Omit<MarkdownProps, "text">): Components {
  return {
    a: ({ href, children }) => (href ? <Link href={href}>{children}</Link> : children),
    img: ({ src, alt = "" }) => {
      if (typeof src !== "string" || !src) return alt;
      return Image ? <Image src={src} alt={alt} /> : <Link href={src}>{alt || src}</Link>;
    },
    pre: ({ node }) => {
      const [code] = node?.children ?? [];
      if (code?.type !== "element") return null;
      const text = code.children.map((child) => (child.type === "text" ? child.value : "")).join("");
      const language = String(code.properties.className ?? "").replace("language-", "");
      const Fence = fences?.get(language);
      return Fence ? <Fence text={text} /> : <Code text={text} language={language} />;
    },
    table: ({ children }) => (
      <div className="fw-table" tabIndex={0}>
        <table>{children}</table>
      </div>
    ),
    input: ({ checked }) => (
      <input type="checkbox" checked={checked} disabled aria-label={checked ? "Done" : "Not done"} />
    ),
  };
}

/** What cannot be parsed shows as it was written, so that one text cannot take its whole page down. */
class OrPlain extends Component<{ text: string; children: ReactNode }, { hasFailed?: boolean }> {
  override state: { hasFailed?: boolean } = {};

  static getDerivedStateFromError(): object {
    return { hasFailed: true };
  }

  override render(): ReactNode {
    const { text, children } = this.props;
    if (!this.state.hasFailed && costOfMarkdown(text) <= MARKDOWN_MAX_COST) return children;
    return (
      <>
        <p className="fw-muted">This is too long or too intricate to format.</p>
        <p className="fw-markdown-plain">{cut(text, PLAIN_MAX_CHARACTERS)}</p>
      </>
    );
  }
}

export const Markdown = memo(function Markdown({ text, Link, Image, fences }: MarkdownProps): ReactNode {
  const components = useMemo(() => componentsOf({ Link, Image, fences }), [Link, Image, fences]);
  return (
    <div className="fw-markdown">
      <OrPlain text={text}>
        <Suspense fallback={<Loading />}>
          <ParsedMarkdown components={components}>{text}</ParsedMarkdown>
        </Suspense>
      </OrPlain>
    </div>
  );
});
