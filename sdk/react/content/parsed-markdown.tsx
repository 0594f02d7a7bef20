// The parser is 50 KB gzipped, which a page loads only once it has Markdown to show.
import type { ReactNode } from "react";
import ReactMarkdown, { type Options } from "react-markdown";
import remarkGfm from "remark-gfm";

const PLUGINS = [remarkGfm];

export default function ParsedMarkdown(options: Options): ReactNode {
  return <ReactMarkdown {...options} remarkPlugins={PLUGINS} />;
}
