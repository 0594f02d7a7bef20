// Foldwork as a user starts it, on a fresh data folder.
import { type ChildProcess, execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { packagePath } from "../cli/launcher/root.js";

export class BenchStack {
  url = "";
  token = "";
  readonly #dataDir = mkdtempSync(join(tmpdir(), "foldwork-bench-"));
  #process: ChildProcess | undefined;

  async start(): Promise<void> {
    const args = ["start", "--port", this.url ? new URL(this.url).port : "0", "--data", this.#dataDir];
    const child = spawn(process.execPath, [packagePath("cli/launcher/foldwork.js"), ...args], {
      stdio: ["ignore", "pipe", "inherit"],
    });
    this.#process = child;
    for await (const line of createInterface(child.stdout)) {
      if (!line.startsWith("Foldwork is ready")) continue;
      ({ url: this.url, token: this.token } = JSON.parse(readFileSync(join(this.#dataDir, "local.json"), "utf8")));
      child.stdout.resume();
      return;
    }
    throw new Error("The stack did not start.");
  }

  async stop(): Promise<void> {
    if (this.#process?.kill("SIGTERM")) await once(this.#process, "exit");
  }

  /** Summed over all of its processes, which counts shared pages once for each. */
  residentMib(): number {
    const table = execFileSync("ps", ["-A", "-o", "pid=,ppid=,rss="], { encoding: "utf8" });
    const rows = table
      .trim()
      .split("\n")
      .map((row) => row.trim().split(/\s+/).map(Number));
    const kibBelow = (pid: number | undefined): number =>
      rows.reduce((sum, [own, parent, kib = 0]) => sum + (own === pid ? kib : parent === pid ? kibBelow(own) : 0), 0);
    return kibBelow(this.#process?.pid) / 1024;
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.stop();
    rmSync(this.#dataDir, { recursive: true });
  }
}
