// The process of an ACP program, with all that it starts.
import { type ChildProcess, spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { PassThrough, Readable, Writable } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import { stripVTControlCharacters } from "node:util";
import { ndJsonStream, type Stream } from "@agentclientprotocol/sdk";
import { processesOf, signalAll, UNATTENDED, WATCHDOG } from "../commands.ts";
import type { HarnessSetting } from "../harness.ts";
import type { Launch } from "./profile.ts";

const INHERITED =
  /^(PATH|LANG|TZ|TMPDIR|\w+_PROXY|NODE_EXTRA_CA_CERTS|SSL_CERT_\w+|CURL_CA_BUNDLE|GIT_\w+|npm_config_\w+)$/i;
/** Its commands leave its session and outlive their parents, but keep their environment. */
const MARK = "FOLDWORK_PROGRAM";
const OUTPUT_MAX_CHARACTERS = 2000;
/** For it to write what it still holds, once its input has ended. */
const EXIT_WAIT_MS = 2000;
const LAST_OUTPUT_WAIT_MS = 50;

export class Program {
  readonly stream: Stream;
  /** Says how it ended. */
  readonly ended: Promise<string>;
  readonly #child: ChildProcess;
  readonly #id = randomUUID();
  #output = "";
  #isKilled = false;

  constructor({ command, env }: Launch, { workspace, home }: HarnessSetting) {
    const inherited = Object.entries(process.env).filter(([name]) => INHERITED.test(name));
    const child = spawn("bash", ["-c", `${WATCHDOG}; exec -- "$@"`, "bash", ...command], {
      cwd: workspace,
      env: { ...Object.fromEntries(inherited), ...UNATTENDED, HOME: home, ...env, [MARK]: this.#id },
      detached: true,
      stdio: ["pipe", "pipe", "pipe", "pipe"],
    });
    this.#child = child;
    for (const pipe of child.stdio) pipe?.on("error", () => {});
    // The connection destroys what it reads when it closes, which may be before the program's words have come.
    const messages = child.stdout.pipe(new PassThrough()).on("close", () => child.stdout.resume());
    this.stream = ndJsonStream(Writable.toWeb(child.stdin), Readable.toWeb(messages) as ReadableStream<Uint8Array>);
    child.stderr.setEncoding("utf8").on("data", (text: string) => this.#keep(text));
    // What it prints in place of a first message is all that there is to show of a program that is no ACP agent.
    child.stdout.once("data", (bytes: Buffer) => bytes.includes('"jsonrpc"') || this.#keep(String(bytes)));
    this.ended = new Promise<string>((resolve) => {
      child.on("error", ({ message }) => resolve(`could not be started: ${message}`));
      child.on("exit", (code, signal) => resolve(signal ? `was ended by ${signal}` : `ended with exit code ${code}`));
    }).then((how) => sleep(LAST_OUTPUT_WAIT_MS, how));
  }

  /** A paragraph for the end of an error, or nothing. */
  get lastWords(): string {
    const output = stripVTControlCharacters(this.#output).trim();
    return output && `\n\nIt last printed:\n${output}`;
  }

  /** Its files stand still meanwhile, as a crash would leave them. */
  async whilePaused(work: () => Promise<void>): Promise<void> {
    this.#signal("SIGSTOP");
    await work().finally(() => this.#signal("SIGCONT"));
  }

  async end(): Promise<void> {
    this.#child.stdin?.end();
    await Promise.race([this.ended, sleep(EXIT_WAIT_MS)]);
    this.kill();
  }

  kill(): void {
    const { pid } = this.#child;
    if (pid === undefined || this.#isKilled) return;
    this.#isKilled = true;
    signalAll([...processesOf(pid, `${MARK}=${this.#id}`), -pid], "SIGKILL");
  }

  #signal(signal: NodeJS.Signals): void {
    if (this.#child.pid !== undefined && !this.#isKilled) signalAll([-this.#child.pid], signal);
  }

  #keep(text: string): void {
    this.#output = (this.#output + text).slice(-OUTPUT_MAX_CHARACTERS);
  }
}
