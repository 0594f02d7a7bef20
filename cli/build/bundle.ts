import { globSync } from "node:fs";
import { relative } from "node:path";
import { type BuildOptions, build, type Metafile, type Plugin } from "esbuild";
import { packageRoot } from "../launcher/root.js";
import type { Built } from "./part.ts";

/** Packages that load a binary or WebAssembly from beside themselves, and the native add-ons that `ws` and `pg` try. */
const UNBUNDLED = [
  "@electric-sql/pglite",
  "bufferutil",
  "esbuild",
  "miniflare",
  "oxc-parser",
  "pg-native",
  "typescript",
  "utf-8-validate",
];

export const FOR_NODE: BuildOptions = {
  platform: "node",
  external: UNBUNDLED,
  // Its main file is UMD, whose `require` calls esbuild cannot follow.
  alias: { "jsonc-parser": "jsonc-parser/lib/esm/main.js" },
  // Bundled CommonJS libraries still call `require` for Node's own modules.
  banner: { js: 'const require = process.getBuiltinModule("node:module").createRequire(import.meta.url);' },
};

/** `z.locales` keeps every translation in a bundle, where they are half of zod. */
export const ZOD_IN_ENGLISH: Plugin = {
  name: "zod-in-english",
  setup: ({ onLoad }) =>
    onLoad({ filter: /zod.v4.locales.index\.js$/ }, () => ({ contents: 'export { default as en } from "./en.js";' })),
};

/** The client's routes as data, in place of the contracts that they derive from. */
export const ROUTES_AS_DATA: Plugin = {
  name: "routes-as-data",
  setup: ({ onLoad }) =>
    onLoad({ filter: /sdk.client.routes\.ts$/ }, async () => {
      const { ROUTES } = await import("../../sdk/client/routes.ts");
      return { contents: `export const ROUTES = ${JSON.stringify(ROUTES)};` };
    }),
};

export async function bundle(options: BuildOptions): Promise<Built & { metafile: Metafile }> {
  const { metafile, outputFiles } = await build({
    ...options,
    absWorkingDir: packageRoot,
    bundle: true,
    format: "esm",
    target: "es2024",
    logLevel: "silent",
    metafile: true,
    write: false,
  });
  const files = outputFiles.map(({ path, contents }) => [relative(packageRoot, path), contents] as const);
  const isNamedByHash = (path: string): number => Number(/-[A-Z0-9]{8}\.js$/.test(path));
  files.sort(([one], [other]) => isNamedByHash(other) - isNamedByHash(one));
  const contracts = options.plugins?.includes(ROUTES_AS_DATA)
    ? globSync("core/operations/*.ts", { cwd: packageRoot })
    : [];
  return { inputs: [...Object.keys(metafile.inputs), ...contracts], outputs: new Map(files), metafile };
}
