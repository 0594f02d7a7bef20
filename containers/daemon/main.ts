// The one daemon of every sandbox. It runs workflows or an agent, and builds and merges commits.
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

// A bundle of its own, so that no other sandbox pays for loading it.
const loadAgent = (): Promise<typeof import("../agent/main.ts")> =>
  import(new URL("agent/main.js", import.meta.url).href);
const gatewayUrl = process.env.FOLDWORK_GATEWAY_URL;

const daemon = new Daemon(secret, gatewayUrl ? await (await loadAgent()).startRunner(gatewayUrl) : undefined);
daemon.server.listen(fd ? { fd: Number(fd) } : { port: DAEMON_PORT });

setInterval(() => {
  if (daemon.idleMs() >= Number(idleSeconds) * 1000) process.exit(0);
}, IDLE_CHECK_MS);
