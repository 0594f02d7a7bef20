// A real Postgres server on a free loopback port, which a test can stop and start.
import { type ChildProcess, execFileSync, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { chownSync, mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { tether } from "../../cli/launcher/children.js";
import { find, POSTGRES } from "../../cli/launcher/programs.js";
import { reservePort } from "../../cli/stack/port.ts";

const NOBODY = { uid: 65534, gid: 65534 };

export interface PostgresServer {
  /** For DATABASE_URL. */
  url: string;
  /** Cuts every connection, as a crash would. */
  stop(): Promise<void>;
  /** On the same port, with the same data. */
  start(): Promise<void>;
  restart(): Promise<void>;
  /** Stops it and deletes its data. */
  remove(): Promise<void>;
}

/** Postgres refuses to run as root. Another user may be unable to read it, in root's cache; a user namespace can. */
function notAsRoot(initdb: string, folder: string): { prefix: string[]; user?: typeof NOBODY } {
  if (process.getuid?.() !== 0) return { prefix: [] };
  if (spawnSync(initdb, ["--version"], { ...NOBODY, cwd: "/" }).status !== 0) {
    return { prefix: ["unshare", `--map-user=${NOBODY.uid}`, `--map-group=${NOBODY.gid}`] };
  }
  chownSync(folder, NOBODY.uid, NOBODY.gid);
  return { prefix: [], user: NOBODY };
}

function untilAccepting(server: ChildProcess): Promise<void> {
  let log = "";
  return new Promise((resolve, reject) => {
    server.stderr?.on("data", (chunk) => {
      log = (log + chunk).slice(-4096);
      if (log.includes("ready to accept connections")) resolve();
    });
    server.once("exit", () => reject(new Error(`Postgres did not start:\n${log}`)));
  });
}

export async function startPostgresServer(): Promise<PostgresServer> {
  const found = find(POSTGRES);
  if (!found) throw new Error(POSTGRES.ifMissing);
  const initdb = realpathSync(found);
  const folder = mkdtempSync(join(tmpdir(), "foldwork-postgres-"));
  const { prefix, user } = notAsRoot(initdb, folder);
  const options = { ...user, cwd: folder, env: { PATH: process.env.PATH, PGDATA: folder, LC_ALL: "C" } };
  const commandLine = (program: string, ...args: string[]): [string, string[]] => [
    "env",
    [...prefix, join(dirname(initdb), program), ...args],
  ];
  execFileSync(
    ...commandLine("initdb", "--username=foldwork", "--auth=trust", "--encoding=UTF8", "--no-sync"),
    options,
  );
  const { port, release } = await reservePort(0);
  release();

  let server: ChildProcess | undefined;
  async function start() {
    const command = commandLine("postgres", "-h", "127.0.0.1", "-p", String(port), "-k", "");
    server = spawn(...command, { ...options, stdio: ["ignore", "ignore", "pipe"] });
    tether(server, "QUIT");
    await untilAccepting(server);
  }
  async function stop() {
    if (server?.kill("SIGQUIT")) await once(server, "exit");
    server = undefined;
  }
  await start();
  return {
    url: `postgres://foldwork@127.0.0.1:${port}/postgres`,
    start,
    stop,
    restart: () => stop().then(start),
    remove: () => stop().then(() => rmSync(folder, { recursive: true })),
  };
}
