// The local stack: workerd, Postgres and the container host, on one data folder.
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { z } from "zod";
import { LOCAL_FILE } from "../paths.ts";
import { localBindings } from "./bindings.ts";
import { startContainerHost } from "./containers/host.ts";
import { openDataFolder } from "./data-folder.ts";
import { writeDurably } from "./durable.ts";
import { LOOPBACK, reservePort } from "./port.ts";
import { startPostgres } from "./postgres/postgres.ts";
import { finishRotation } from "./rotation.ts";
import { startSweeper } from "./sweeper.ts";

const HEALTH_TIMEOUT_MS = 30_000;

export interface StackOptions {
  /** 0 picks a free one. */
  port: number;
  dataDir: string;
  /** Added to those that the folder has. */
  regions?: string[];
  unconfined: boolean;
  /** Replaces the master key. */
  rotateKey?: boolean;
  inspectorPort?: number;
  /** In place of Foldwork's own. */
  workerEntry?: string;
  onProgress(message: string): void;
}

export interface Stack {
  url: string;
  /** The local owner's, who is also the operator. */
  token: string;
  dataDir: string;
  confined: boolean;
  /** Writes local.json, by which other commands find this stack. */
  announce(): Promise<void>;
  stop(): Promise<void>;
  /** Resolves if a part ends and cannot be started again. The rest runs on until `stop`. */
  failed: Promise<Error>;
}

/** A file that is lost or damaged only means that another token is issued. */
function announcedToken(localFile: string): Promise<string | undefined> {
  return readFile(localFile)
    .then((bytes) => z.object({ token: z.string() }).parse(JSON.parse(new TextDecoder().decode(bytes))).token)
    .catch(() => undefined);
}

async function checkHealth(url: string): Promise<void> {
  const response = await fetch(`${url}/api/health`, { signal: AbortSignal.timeout(HEALTH_TIMEOUT_MS) });
  const body = await response.text();
  if (!response.ok) throw new Error(`The Worker started, but answers ${response.status}: ${body}`);
}

async function startParts(options: StackOptions, parts: AsyncDisposableStack): Promise<Omit<Stack, "stop">> {
  const { unconfined, inspectorPort, workerEntry, onProgress } = options;
  const script = workerEntry && (await (await import("./own-worker.ts")).bundleOwnWorker(workerEntry));
  const folder = parts.adopt(
    await openDataFolder(options.dataDir, options.regions ?? [], options.rotateKey),
    ({ release }) => release(),
  );
  const { path: dataDir, masterKey, previousKey, regions, databaseId } = folder;
  const reservation = parts.adopt(await reservePort(options.port), ({ release }) => release());
  const url = `http://${LOOPBACK}:${reservation.port}`;
  const localFile = join(dataDir, LOCAL_FILE);
  const databaseUrl = process.env.DATABASE_URL || undefined;
  const stoppedLater = <Part extends { stop(): Promise<void> }>(part: Part): Part =>
    parts.adopt(part, () => part.stop());

  onProgress(
    `Starting on ${dataDir}, with ${databaseUrl ? "the Postgres that DATABASE_URL names" : "an embedded Postgres"}`,
  );
  const knownToken = await announcedToken(localFile);
  const starting = [
    startPostgres({ dataDir, regions, databaseUrl, databaseId, token: knownToken }).then(stoppedLater),
    startContainerHost({ dataDir, unconfined }).then(stoppedLater),
    // Miniflare takes as long to load as the others take to start.
    import("./workerd.ts"),
  ] as const;
  // If one fails, the others must have started before they can be stopped.
  await Promise.allSettled(starting);
  const [postgres, containers, { startWorkerd }] = await Promise.all(starting);
  if (!databaseId && postgres.hasProjects) {
    onProgress("This database lists projects of another data folder. Their files and live runs are not here.");
  }
  await folder.bindTo(postgres.databaseId);

  const operatorOnly = !containers.confined && !unconfined;
  const bindings = localBindings({ url, masterKey, previousKey, regions, postgres, containers, operatorOnly });
  reservation.release();
  const workerd = stoppedLater(
    await startWorkerd({ dataDir, port: reservation.port, bindings, inspectorPort, script }),
  );
  await checkHealth(url);

  const { token } = postgres;
  if (previousKey) await finishRotation({ url, token }, folder, onProgress);
  stoppedLater(startSweeper({ url, token }));
  return {
    url,
    token,
    dataDir,
    confined: containers.confined,
    announce: () => writeDurably(localFile, `${JSON.stringify({ url, token })}\n`),
    failed: Promise.race([postgres.failed, workerd.failed]),
  };
}

export async function startStack(options: StackOptions): Promise<Stack> {
  const parts = new AsyncDisposableStack();
  let stopping: Promise<void> | undefined;
  const stop = (): Promise<void> => (stopping ??= parts.disposeAsync());
  try {
    return { ...(await startParts(options, parts)), stop };
  } catch (error) {
    await stop();
    throw error;
  }
}
