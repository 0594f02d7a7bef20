// Starts the Postgres process, and starts it again on the same port whenever it ends.
import { type ChildProcess, fork } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { extname, join } from "node:path";
import { messageOf } from "../../../core/errors.ts";
import { tether } from "../../launcher/children.js";
import type { PostgresOrder, PostgresReady, PostgresReport } from "./postgres-process.ts";

/** Beside this file, both as source and in dist/cli. */
const PROGRAM = join(import.meta.dirname, `postgres-process${extname(import.meta.filename)}`);
/** V8's optimizing compiler takes over 500 MB to compile PGlite, and makes our queries no faster. */
const V8_FLAGS = ["--liftoff-only", "--optimize-for-size"];
/** Makes glibc give freed request bodies back to the system. */
const MALLOC_SETTINGS = { MALLOC_ARENA_MAX: "1", MALLOC_MMAP_THRESHOLD_: String(1024 * 1024) };
/** After this it is killed, and recovers from its log at the next start. */
const STOP_TIMEOUT_MS = 5000;

export interface Postgres extends PostgresReady {
  secret: string;
  failed: Promise<Error>;
  stop(): Promise<void>;
}

interface Life {
  child: ChildProcess;
  ready: Promise<PostgresReady>;
  /** Says how. */
  ended: Promise<string>;
}

function launch(order: PostgresOrder): Life {
  const child = fork(PROGRAM, {
    execArgv: V8_FLAGS,
    env: { ...process.env, ...MALLOC_SETTINGS },
    stdio: ["ignore", 2, 2, "ipc"],
  });
  tether(child);
  // If it cannot be sent, the process has ended, which is reported below.
  child.send(order, () => {});
  const ended = once(child, "exit").then(([code, signal]) => signal ?? `exit code ${code}`, messageOf);
  const ready = new Promise<PostgresReady>((resolve, reject) => {
    child.once("message", (report: PostgresReport) =>
      "error" in report ? reject(new Error(report.error)) : resolve(report),
    );
    ended.then((how) => reject(new Error(`The Postgres process ended (${how}) before it was ready.`)));
  });
  return { child, ready, ended };
}

export async function startPostgres(options: Omit<PostgresOrder, "secret" | "port">): Promise<Postgres> {
  if (options.databaseUrl && !/^postgres(ql)?:\/\//.test(options.databaseUrl)) {
    throw new Error(
      "DATABASE_URL must look like postgres://USER:PASSWORD@HOST:PORT/DATABASE. Correct it, or unset it.",
    );
  }
  const order: PostgresOrder = { ...options, secret: randomBytes(32).toString("hex"), port: 0 };
  let life = launch(order);
  let isStopping = false;

  async function stop(): Promise<void> {
    isStopping = true;
    const { child, ended } = life;
    if (child.connected) child.disconnect();
    const timer = setTimeout(() => child.kill("SIGKILL"), STOP_TIMEOUT_MS);
    await ended;
    clearTimeout(timer);
  }

  const ready = await life.ready.catch(async (error) => {
    await stop();
    throw error;
  });

  const { promise: failed, resolve: fail } = Promise.withResolvers<Error>();
  async function keepRunning(): Promise<void> {
    for (let how = await life.ended; !isStopping; how = await life.ended) {
      console.error(`The Postgres process ended (${how}). Starting it again.`);
      life = launch({ ...order, port: ready.port, databaseId: ready.databaseId, token: ready.token });
      await life.ready;
    }
  }
  keepRunning().catch((error) => isStopping || fail(error));
  return { ...ready, secret: order.secret, failed, stop };
}
