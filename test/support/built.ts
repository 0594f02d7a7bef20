import { execFileSync } from "node:child_process";
import { packagePath } from "../../cli/launcher/root.js";
import { isStale, type PartName } from "../../cli/launcher/stamps.js";

/** For a test that is run by itself: `npm test` has built everything already. */
export function ensureBuilt(parts: readonly PartName[]): void {
  if (parts.some(isStale)) execFileSync(process.execPath, [packagePath("cli/build/main.ts"), ...parts]);
}
