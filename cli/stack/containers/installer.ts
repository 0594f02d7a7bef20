// A sandbox cannot write the harness programs that all sessions share, so it asks here with `POST URL/NAME`.
// It chooses only which of the pinned programs.
import { randomBytes } from "node:crypto";
import { mkdir } from "node:fs/promises";
import { createServer } from "node:http";
import { isProgramName, type ProgramName } from "../../../core/agents/programs.ts";
import { messageOf } from "../../../core/errors.ts";
import { installProgram, machineProgramsFolder } from "../../harnesses/install.ts";
import { LOOPBACK, listenOnLoopback } from "../port.ts";

export interface Installer {
  folder: string;
  url: string;
  stop(): Promise<void>;
}

export async function startInstaller(): Promise<Installer> {
  const folder = machineProgramsFolder();
  // It must exist to be mounted. If it cannot, only an install has to fail, and that says why.
  await mkdir(folder, { recursive: true }).catch(() => {});
  const path = `/${randomBytes(16).toString("hex")}`;
  const stopping = new AbortController();
  const installs = new Map<ProgramName, Promise<void>>();
  const server = createServer(({ method, url = "" }, response) => {
    const name = url.slice(path.length + 1);
    if (method !== "POST" || !url.startsWith(`${path}/`) || !isProgramName(name)) {
      return void response.writeHead(404).end("There is no such program.");
    }
    const install =
      installs.get(name) ?? installProgram(name, folder, stopping.signal).finally(() => installs.delete(name));
    installs.set(name, install);
    install.then(
      () => response.end(),
      (error) => response.writeHead(503).end(messageOf(error)),
    );
  });
  const port = await listenOnLoopback(server, 0);
  const stop = async (): Promise<void> => {
    server.close().closeAllConnections();
    stopping.abort();
    await Promise.allSettled(installs.values());
  };
  return { folder, url: `http://${LOOPBACK}:${port}${path}`, stop };
}
