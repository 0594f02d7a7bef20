// Runs the built Worker on workerd, through Miniflare, which starts workerd again when it crashes.
import type { ChildProcess } from "node:child_process";
import { subscribe, unsubscribe } from "node:diagnostics_channel";
import { mkdirSync, readFileSync, rmSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { convertV4MiniflareOptions, Log, LogLevel, Miniflare, type MiniflareOptions } from "miniflare";
import { WORKER_BUNDLE, WORKER_OPTIONS } from "../build/outputs.ts";
import { STOP_SIGNALS, tether } from "../launcher/children.js";
import { packagePath } from "../launcher/root.js";
import type { Bindings } from "./bindings.ts";
import { LOOPBACK, portInUse } from "./port.ts";
import { publicNetwork } from "./public-network.ts";

const WRAPPER = packagePath("cli/stack/workerd.sh");
/** Objects are stored under this name, so it can never change. */
const WORKER_NAME = "foldwork";

export interface WorkerdOptions {
  dataDir: string;
  port: number;
  bindings: Bindings;
  inspectorPort?: number;
  /** In place of the built Worker. */
  script?: string;
}

export interface Workerd {
  failed: Promise<Error>;
  stop(): Promise<void>;
}

export function miniflareOptions(
  { dataDir, port, bindings, inspectorPort, script }: WorkerdOptions,
  scratchDir: string,
): MiniflareOptions {
  const fromWrangler = JSON.parse(readFileSync(packagePath(WORKER_OPTIONS), "utf8"));
  const workerd = createRequire(import.meta.resolve("miniflare"))("workerd").default;
  return convertV4MiniflareOptions({
    host: LOOPBACK,
    inspectorPort,
    cf: false,
    logRequests: false,
    log: new Log(LogLevel.ERROR),
    handleStructuredLogs: ({ level, message }) => level === "error" && console.error(message),
    resourcePersistencePath: join(dataDir, "workerd"),
    resourceTmpPath: scratchDir,
    unsafeRuntimeEnv: { FOLDWORK_WORKERD: workerd, FOLDWORK_SCRATCH: scratchDir },
    workers: [
      {
        ...fromWrangler,
        name: WORKER_NAME,
        assets: { ...fromWrangler.assets, directory: packagePath(fromWrangler.assets.directory) },
        modulesRoot: packagePath(WORKER_BUNDLE, ".."),
        modules: [{ type: "ESModule", path: packagePath(WORKER_BUNDLE), contents: script }],
        bindings: { ...fromWrangler.bindings, ...bindings.vars },
        r2Buckets: bindings.buckets,
        serviceBindings: { PUBLIC_NETWORK: publicNetwork() },
        // Requests skip Miniflare's entry Worker, which would cost more than half of their rate.
        unsafeDirectSockets: [{ host: LOOPBACK, port, entrypoint: "Edge" }],
      },
    ],
  });
}

/** Its constructor picks a folder under TMPDIR, which kill -9 would leave behind, and exits on any stop signal. */
function createMiniflare(options: MiniflareOptions, scratchDir: string): Miniflare {
  const { TMPDIR } = process.env;
  const ownListeners = new Set(STOP_SIGNALS.flatMap((signal) => process.listeners(signal)));
  process.env.MINIFLARE_WORKERD_PATH = WRAPPER;
  process.env.TMPDIR = scratchDir;
  try {
    return new Miniflare(options);
  } finally {
    if (TMPDIR === undefined) delete process.env.TMPDIR;
    else process.env.TMPDIR = TMPDIR;
    for (const signal of STOP_SIGNALS) {
      for (const listener of process.listeners(signal)) if (!ownListeners.has(listener)) process.off(signal, listener);
    }
  }
}

/** Miniflare keeps its child to itself, but Node announces every new one. Gives the function that stops listening. */
function onWorkerdSpawn(listener: (child: ChildProcess) => void): () => void {
  const onChild = (message: unknown): void => {
    const child = (message as { process: ChildProcess }).process;
    child.once("spawn", () => child.spawnfile === WRAPPER && listener(child));
  };
  subscribe("child_process", onChild);
  return () => void unsubscribe("child_process", onChild);
}

export async function startWorkerd(options: WorkerdOptions): Promise<Workerd> {
  const scratchDir = join(options.dataDir, "scratch");
  const clearScratch = (): void => rmSync(scratchDir, { recursive: true, force: true });
  clearScratch();
  mkdirSync(scratchDir);

  const miniflare = createMiniflare(miniflareOptions(options, scratchDir), scratchDir);
  const { promise: failed, resolve: fail } = Promise.withResolvers<Error>();
  let isServing = false;
  const stopListening = onWorkerdSpawn((child) => {
    tether(child);
    child.once("exit", (code, signal) =>
      // By then Miniflare has begun the restart, and `ready` tells how that goes.
      setImmediate(() => {
        if (!isServing) return;
        console.error(`workerd ended (${signal ?? `exit code ${code}`}). Starting it again.`);
        miniflare.ready.catch((error) => isServing && fail(error));
      }),
    );
  });

  async function stop(): Promise<void> {
    isServing = false;
    stopListening();
    // It repeats the error of a failed start, which has been reported.
    await miniflare.dispose().catch(() => {});
    clearScratch();
  }

  await miniflare.ready.catch(async (error) => {
    await stop();
    throw error.code === "ERR_ADDRESS_IN_USE" ? portInUse(options.port) : error;
  });
  isServing = true;
  return { failed, stop };
}
