// Rewrites a source file before it is bundled: "use step" functions get traced, and `import.meta` and `__dirname`
// go on meaning the file itself rather than the entry module. It only inserts and replaces within lines.
import { dirname, relative } from "node:path";
import type { OnLoadResult, PartialMessage } from "esbuild";
import MagicString from "magic-string";
import type { Node } from "oxc-parser";
import { BUNDLE_ENTRY_PATH, type CallLabel } from "../../core/bundle.ts";
import { type AnyFunction, isFunction, Syntax, type Visit } from "./syntax.ts";

/** The first lines of the entry module. Rewritten files use what they declare. */
export const ENTRY_PREAMBLE = `const require = process.getBuiltinModule("node:module").createRequire(import.meta.url);
function __foldworkMeta(fromEntry) {
  const filename = require("node:path").join(import.meta.dirname, fromEntry);
  const url = require("node:url").pathToFileURL(filename).href;
  const resolve = (name) => (name.startsWith(".") ? new URL(name, url).href : import.meta.resolve(name));
  return { url, filename, dirname: require("node:path").dirname(filename), main: false, resolve };
}`;

export function isStepFunction(node: Node): boolean {
  const body = isFunction(node) ? node.body : undefined;
  return body?.type === "BlockStatement" && body.body.some((line) => Reflect.get(line, "directive") === "use step");
}

/** From the function itself, or else from the variable or property that holds it. */
export function nameOf({ node, parent }: Visit): string {
  const holder = "id" in node ? node.id : "key" in node ? node.key : "left" in node ? node.left : undefined;
  const name = holder?.type === "MemberExpression" ? holder.property : holder;
  if (name && "name" in name) return String(name.name);
  if (name?.type === "Literal") return String(name.value);
  return parent && !/Statement$/.test(parent.node.type) ? nameOf(parent) : "anonymous";
}

/** The body moves into an arrow, which keeps `this`, `super` and `arguments`, under its own name for stacks. */
function traceCalls(code: MagicString, node: AnyFunction, label: CallLabel): void {
  const key = `[${JSON.stringify(label.name)}]`;
  const open = (args: string): string => `__foldwork.traceCall(${JSON.stringify(label)}, ${args}, { ${key}: `;
  if (node.type === "ArrowFunctionExpression") {
    code.appendRight(node.start, `async (...__args) => ${open("__args")}`).prependLeft(node.end, ` }${key})`);
  } else if (node.body) {
    code.appendRight(node.body.start, `{ return ${open("[...arguments]")}async () => `);
    code.prependLeft(node.body.end, ` }${key}); }`);
  }
}

function notAsync(file: string, text: string, offset: number, name: string): PartialMessage {
  const lines = text.slice(0, offset).split("\n");
  return {
    text: `${name} has "use step", so it must be an async function, and not a generator.`,
    location: { file, line: lines.length, column: lines.at(-1)?.length },
  };
}

/** Undefined when the file needs no change. */
export function transformSource(file: string, text: string): OnLoadResult | undefined {
  if (!/use step|import\.meta|__dirname|__filename/.test(text)) return undefined;
  const syntax = new Syntax(file, text);
  const code = new MagicString(text);
  const meta = `__foldworkMeta(${JSON.stringify(relative(dirname(BUNDLE_ENTRY_PATH), file))})`;
  const errors: PartialMessage[] = [];
  const declarations = new Map<string, string>();
  const ownVariables = new Set<string>();

  for (const visit of syntax.visits) {
    const { node, parent } = visit;
    if (isFunction(node) && isStepFunction(node)) {
      const name = nameOf(visit);
      if (!node.async || node.generator) errors.push(notAsync(file, text, node.start, name));
      traceCalls(code, node, { name, displayName: syntax.labelsOf(visit)?.displayName });
      declarations.set("__foldwork", 'import { internal as __foldwork } from "foldwork/workflow";');
    } else if (node.type === "MetaProperty" && node.meta.name === "import") {
      code.update(node.start, node.end, meta);
    } else if (node.type === "Identifier" && (node.name === "__dirname" || node.name === "__filename")) {
      if (parent && ["id", "local"].some((key) => Reflect.get(parent.node, key) === node)) ownVariables.add(node.name);
      declarations.set(node.name, `var ${node.name} = ${meta}.${node.name.slice(2)};`);
    }
  }
  if (errors.length > 0) return { errors };

  const start = syntax.visits[1]?.node.start ?? 0;
  for (const [name, declaration] of declarations) if (!ownVariables.has(name)) code.appendLeft(start, declaration);
  if (!code.hasChanged()) return undefined;
  const map = code.generateMap({ source: file.split("/").at(-1), hires: "boundary" });
  return { contents: `${code}\n//# sourceMappingURL=${map.toUrl()}`, loader: "default" };
}
