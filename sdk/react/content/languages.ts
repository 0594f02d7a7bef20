// The parsers that colour code, each loaded when a text of its language is first shown. The editor uses them too.
import type { Parser } from "@lezer/common";

const javascript = async (dialect: string): Promise<Parser> =>
  (await import("@lezer/javascript")).parser.configure({ dialect });

const LANGUAGES: [names: string[], load: () => Promise<Parser>][] = [
  [["ts", "mts", "cts", "typescript"], () => javascript("ts")],
  [["tsx"], () => javascript("ts jsx")],
  [["js", "mjs", "cjs", "jsx", "javascript"], () => javascript("jsx")],
  [["json", "jsonc", "ipynb"], async () => (await import("@lezer/json")).parser],
  [["md", "markdown"], async () => (await import("@lezer/markdown")).parser],
  [["css"], async () => (await import("@lezer/css")).parser],
  [["html", "svg", "xml"], async () => (await import("@lezer/html")).parser],
  [["py", "python"], async () => (await import("@lezer/python")).parser],
  [["yaml", "yml"], async () => (await import("@lezer/yaml")).parser],
];

/** `language` is a language's name, or a file's path. */
export function loadParser(language: string): Promise<Parser> | undefined {
  const name = language.slice(language.lastIndexOf(".") + 1).toLowerCase();
  return LANGUAGES.find(([names]) => names.includes(name))?.[1]();
}
