// Foldwork as a user starts it, on a fresh data folder.
import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { packagePath } from "../cli/launcher/root.js";
import { MIB } from "../core/limits.ts";
import { descendantsOf, liveProcesses, type ProcessInfo } from "../test/support/process-tree.ts";

export class BenchStack {
  url = "";
  token = "";
  readonly dataDir = mkdtempSync(join(tmpdir(), "foldwork-bench-"));
  #process: ChildProcess | undefined;

  async start(...flags: string[]): Promise<void> {
    const args = ["start", "--port", this.url ? new URL(this.url).port : "0", "--data", this.dataDir, ...flags];
    const child = spawn(process.execPath, [packagePath("cli/launcher/foldwork.js"), ...args], {
      env: { ...process.env, FOLDWORK_PRICES_URL: "off" },
      stdio: ["ignore", "pipe", "inherit"],
    });
    this.#process = child;
    for await (const line of createInterface(child.stdout)) {
      if (!line.startsWith("Foldwork is ready")) continue;
      ({ url: this.url, token: this.token } = JSON.parse(readFileSync(join(this.dataDir, "local.json"), "utf8")));
      child.stdout.resume();
      return;
    }
    throw new Error("The stack did not start.");
  }

  async stop(): Promise<void> {
    if (this.#process?.kill("SIGTERM")) await once(this.#process, "exit");
  }

  processes(): ProcessInfo[] {
    const all = liveProcesses();
    return [...all.filter(({ pid }) => pid === this.#process?.pid), ...descendantsOf(Number(this.#process?.pid), all)];
  }

  /** Summed over all of its processes, which counts shared pages once for each. */
  residentMib(): number {
    return this.processes().reduce((sum, { rssBytes }) => sum + rssBytes, 0) / MIB;
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.stop();
    rmSync(this.dataDir, { recursive: true });
  }
}
