// A Worker to compare with, on the same workerd as the stack and reached in the same way.
import { readFileSync } from "node:fs";
import { build } from "esbuild";
import { convertV4MiniflareOptions, Miniflare } from "miniflare";
import { WORKER_OPTIONS } from "../cli/build/outputs.ts";
import { packagePath } from "../cli/launcher/root.js";

export async function startBareWorker(entry: string, options: object = {}): Promise<{ url: string } & AsyncDisposable> {
  const { outputFiles } = await build({
    entryPoints: [packagePath(entry)],
    bundle: true,
    minify: true,
    format: "esm",
    conditions: ["workerd"],
    external: ["cloudflare:workers"],
    write: false,
  });
  const { compatibilityDate, compatibilityFlags } = JSON.parse(readFileSync(packagePath(WORKER_OPTIONS), "utf8"));
  const miniflare = new Miniflare(
    convertV4MiniflareOptions({
      cf: false,
      compatibilityDate,
      compatibilityFlags,
      modules: true,
      script: String(outputFiles[0]?.text),
      unsafeDirectSockets: [{ host: "127.0.0.1" }],
      ...options,
    }),
  );
  return { url: (await miniflare.unsafeGetDirectURL()).href, [Symbol.asyncDispose]: () => miniflare.dispose() };
}
