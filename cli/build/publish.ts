// Files in dist/ are replaced one at a time by renaming, so a reader never finds one missing or half written.
import { globSync, mkdirSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { packagePath, packageRoot } from "../launcher/root.js";
import { inspect, type PartName, readStamp, type Stamp, stampPath } from "../launcher/stamps.js";
import type { Built } from "./part.ts";

/** The lockfile stands for everything in node_modules. */
const SHARED_INPUTS = ["package-lock.json", "cli/build/*.ts"];

function signatures(inputs: string[], startedAtMs: number): Stamp["inputs"] {
  const sources = inputs.filter((file) => !file.includes("node_modules/"));
  return Object.fromEntries(
    [...globSync(SHARED_INPUTS, { cwd: packageRoot }), ...sources].map((file) => {
      const { signature, changedAtMs } = inspect(file);
      // The build may have read it before that change, so the part must count as stale.
      return [file, changedAtMs >= startedAtMs ? "changed during the build" : signature];
    }),
  );
}

export function publish(part: PartName, { inputs, outputs }: Built, startedAtMs: number, scratchDir: string): void {
  const replace = (file: string, contents: string | Uint8Array): void => {
    const draft = join(scratchDir, "draft");
    writeFileSync(draft, contents, { flush: true });
    mkdirSync(dirname(packagePath(file)), { recursive: true });
    renameSync(draft, packagePath(file));
  };
  const previous = readStamp(part);
  const isGone = (file: string): boolean => !outputs.has(file);
  const retired = previous?.outputs.filter(isGone) ?? [];
  for (const [file, contents] of outputs) replace(file, contents);
  for (const file of previous?.retired.filter(isGone) ?? []) rmSync(packagePath(file), { force: true });
  const stamp: Stamp = { inputs: signatures(inputs, startedAtMs), outputs: [...outputs.keys()], retired };
  replace(stampPath(part), JSON.stringify(stamp));
}
