// The one daemon of every sandbox. It runs workflows for the shards that link to it, and builds and merges commits.
import { mkdirSync } from "node:fs";
import { invariant } from "../../core/errors.ts";
import { DAEMON_PORT } from "../../core/protocol/link.ts";
import { WORKSPACE_AREAS, workspacePath } from "../workspace.ts";
import { Daemon } from "./server.ts";

const IDLE_CHECK_MS = 1000;

const { FOLDWORK_DAEMON_SECRET: secret, FOLDWORK_IDLE_SECONDS: idleSeconds, FOLDWORK_LISTEN_FD: fd } = process.env;
invariant(secret && idleSeconds, "the daemon needs FOLDWORK_DAEMON_SECRET and FOLDWORK_IDLE_SECONDS");
// Users' code inherits this environment.
for (const name of ["FOLDWORK_DAEMON_SECRET", "FOLDWORK_IDLE_SECONDS", "FOLDWORK_LISTEN_FD"]) delete process.env[name];

for (const area of WORKSPACE_AREAS) mkdirSync(workspacePath(area), { recursive: true });

const daemon = new Daemon(secret);
daemon.server.listen(fd ? { fd: Number(fd) } : { port: DAEMON_PORT });

setInterval(() => {
  if (daemon.idleMs() >= Number(idleSeconds) * 1000) process.exit(0);
}, IDLE_CHECK_MS);
