// Markdown from people and agents. HTML in it stays text, and nothing in it is fetched unless the caller says how.
import "./markdown.css";
import { Component, type ComponentType, memo, type ReactNode, useMemo } from "react";
import ReactMarkdown, { type Components } from "react-markdown";
import remarkGfm from "remark-gfm";
import { Code } from "./code.tsx";
import { isTooNested } from "./nesting.ts";

export interface MarkdownProps {
  text: string;
  /** Given only addresses that are relative, or of the web or of mail. */
  Link?: ComponentType<{ href: string; children: ReactNode }>;
  /** By default an image is a link to itself. */
  Image?: ComponentType<{ src: string; alt: string }>;
  /** What shows a fenced block of that language, in place of its code. */
  fences?: Map<string, ComponentType<{ text: string }>>;
}

const PLUGINS = [remarkGfm];

export function OutsideLink({ href, children }: { href: string; children: ReactNode }): ReactNode {
  return (
    <a href={href} target="_blank" rel="noopener noreferrer">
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
    return this.state.hasFailed || isTooNested(text) ? <p className="fw-markdown-plain">{text}</p> : children;
  }
}

export const Markdown = memo(function Markdown({ text, Link, Image, fences }: MarkdownProps): ReactNode {
  const components = useMemo(() => componentsOf({ Link, Image, fences }), [Link, Image, fences]);
  return (
    <div className="fw-markdown">
      <OrPlain text={text}>
        <ReactMarkdown remarkPlugins={PLUGINS} components={components}>
          {text}
        </ReactMarkdown>
      </OrPlain>
    </div>
  );
});
