// The local stack runs the very bundle that `wrangler deploy` would upload, with the settings of wrangler.toml.
import { mkdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import type { Metafile } from "esbuild";
import { packagePath } from "../launcher/root.js";
import { QUIET_WRANGLER } from "../launcher/wrangler.js";
import { WEB_FOLDER, WORKER_BUNDLE, WORKER_OPTIONS } from "./outputs.ts";
import type { Built } from "./part.ts";
import { runTool } from "./tool.ts";

async function miniflareOptions(): Promise<string> {
  const wrangler = await import("wrangler");
  const config = wrangler.unstable_readConfig({ config: packagePath("wrangler.toml") });
  const {
    rootPath: _root,
    modulesRules: _rules,
    ...options
  } = wrangler.unstable_getMiniflareWorkerOptions(config).workerOptions;
  // Its own bindings would include the secrets in a developer's .dev.vars.
  return JSON.stringify(
    { ...options, assets: { ...Object(options.assets), directory: WEB_FOLDER }, bindings: config.vars },
    null,
    2,
  );
}

export async function buildWorker(scratchDir: string): Promise<Built> {
  Object.assign(process.env, QUIET_WRANGLER);
  // wrangler asks that it exists, and the console may be built later.
  mkdirSync(packagePath(WEB_FOLDER), { recursive: true });
  const metafile = join(scratchDir, "metafile.json");
  const dryRun = ["deploy", "--dry-run", "--containers-rollout=none", "--outdir", scratchDir, "--metafile", metafile];
  const [, options] = await Promise.all([runTool("wrangler/wrangler-dist/cli.js", dryRun), miniflareOptions()]);
  const { inputs }: Metafile = JSON.parse(readFileSync(metafile, "utf8"));
  return {
    inputs: ["wrangler.toml", ...Object.keys(inputs)],
    outputs: new Map([
      [WORKER_OPTIONS, options],
      [WORKER_BUNDLE, readFileSync(join(scratchDir, "index.js"), "utf8")],
    ]),
  };
}
