import { spawn } from "node:child_process";
import { once } from "node:events";
import { text } from "node:stream/consumers";
import { tether } from "../launcher/children.js";
import { packagePath, packageRoot } from "../launcher/root.js";

/** Runs a Node program from node_modules, and shows what it printed only if it fails. */
export async function runTool(script: string, args: string[]): Promise<void> {
  const child = spawn(process.execPath, [packagePath("node_modules", script), ...args], {
    cwd: packageRoot,
    stdio: ["ignore", "pipe", "pipe"],
  });
  tether(child);
  const [[code], stdout, stderr] = await Promise.all([once(child, "exit"), text(child.stdout), text(child.stderr)]);
  if (code !== 0) throw new Error(`${stdout}${stderr}`.trim());
}
