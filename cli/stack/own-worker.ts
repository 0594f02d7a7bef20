import { resolve } from "node:path";
import { build } from "esbuild";
import { messageOf, refuse } from "../../core/errors.ts";
import { packagePath, packageRoot } from "../launcher/root.js";

/** Bundles an operator's own Worker entry, against this very copy of Foldwork. */
export async function bundleOwnWorker(entry: string): Promise<string> {
  const { outputFiles } = await build({
    entryPoints: [resolve(entry)],
    write: false,
    bundle: true,
    minify: true,
    keepNames: true,
    format: "esm",
    platform: "browser",
    conditions: ["workerd", "worker"],
    external: ["node:*", "cloudflare:*"],
    alias: { "foldwork/server": packagePath("worker/server.ts") },
    // An entry that imports only zod needs no install of its own.
    nodePaths: [packagePath("node_modules"), resolve(packageRoot, "..")],
    logLevel: "silent",
  }).catch((error) => refuse("invalid_request", `The Worker ${entry} could not be bundled. ${messageOf(error)}`));
  return outputFiles[0]?.text ?? "";
}
