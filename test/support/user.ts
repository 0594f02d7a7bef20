// A person at a terminal, with a home folder of their own and nothing of this machine's environment but PATH.
import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { packagePath } from "../../cli/launcher/root.js";
import { createClient } from "../../sdk/client/index.ts";

const OUTPUT_POLL_MS = 10;

interface Typed {
  cwd?: string;
  env?: Record<string, string>;
  stdin?: string;
}

export function newUser() {
  const home = realpathSync(mkdtempSync(join(tmpdir(), "foldwork-home-")));
  const children: { child: ChildProcess; ended: Promise<unknown> }[] = [];

  function launch(program: string, args: string[], { cwd = home, env, stdin }: Typed = {}) {
    const child = spawn(program, args, {
      cwd,
      env: { PATH: process.env.PATH, HOME: home, FOLDWORK_PRICES_URL: "off", ...env },
    });
    child.stdin.end(stdin);
    const output = { stdout: "", stderr: "" };
    for (const stream of ["stdout", "stderr"] as const) {
      child[stream].setEncoding("utf8").on("data", (text) => (output[stream] += text));
    }
    const ended = once(child, "close").then(([code]) => ({ code: code as number | null, ...output }));
    children.push({ child, ended });

    async function printed(text: string) {
      while (!output.stdout.includes(text)) {
        const end = await Promise.race([ended, new Promise<void>((resolve) => setTimeout(resolve, OUTPUT_POLL_MS))]);
        if (end && !end.stdout.includes(text)) throw new Error(`It ended before "${text}": ${JSON.stringify(end)}`);
      }
      return output.stdout;
    }
    function stop(signal: NodeJS.Signals) {
      child.kill(signal);
      return ended;
    }
    return { pid: Number(child.pid), output, ended, printed, stop };
  }

  const begin = (args: string[], typed?: Typed) =>
    launch(process.execPath, [packagePath("dist/cli/main.js"), ...args], typed);

  return {
    home,
    launch,
    /** Starts a `foldwork` command and leaves it running. */
    begin,
    foldwork: (args: string[], typed?: Typed) => begin(args, typed).ended,
    async leave() {
      for (const { child } of children) child.kill("SIGTERM");
      await Promise.all(children.map(({ ended }) => ended));
      rmSync(home, { recursive: true, force: true });
    },
  };
}

export function serverAt(dataDir: string) {
  const local: { url: string; token: string } = JSON.parse(readFileSync(join(dataDir, "local.json"), "utf8"));
  return { ...local, client: createClient(local) };
}
