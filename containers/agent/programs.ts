// The harness programs, as a sandbox finds them.
import { once } from "node:events";
import { existsSync, globSync } from "node:fs";
import http, { type IncomingMessage } from "node:http";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import {
  folderNameOf,
  isProgramName,
  PROGRAMS,
  PROGRAMS_FOLDER,
  type ProgramName,
} from "../../core/agents/programs.ts";
import { proxyAgent } from "./relay.ts";

/** `path` is within the program's node_modules, as in ".bin/codex-acp". A turn has it by the time its harness opens. */
export function programPath(name: ProgramName, path = ""): string {
  return join(process.env.FOLDWORK_PROGRAMS ?? PROGRAMS_FOLDER, folderNameOf(name), "node_modules", path);
}

export function binaryPath(name: ProgramName): string {
  return programPath(name, globSync(String(PROGRAMS[name].binaries[0]), { cwd: programPath(name) })[0]);
}

/** Has the machine install the program of this kind of agent, if there is one and it is missing. */
export async function provideProgram(kind: string, notice: (text: string) => void, signal: AbortSignal): Promise<void> {
  if (!isProgramName(kind) || existsSync(programPath(kind))) return;
  const { title } = PROGRAMS[kind];
  const installer = process.env.FOLDWORK_INSTALLER_URL;
  if (!installer) throw new Error(`The sandbox's image lacks ${title}. Build it again from containers/Dockerfile.`);
  notice(`Installing ${title}, which happens once on this server and can take a few minutes.`);
  const request = http.request(`${installer}/${kind}`, { method: "POST", agent: proxyAgent(), signal }).end();
  const [answer] = (await once(request, "response")) as [IncomingMessage];
  const problem = await text(answer);
  if (answer.statusCode !== 200) throw new Error(problem);
  if (!existsSync(programPath(kind)))
    throw new Error(`${title} is installed where this sandbox cannot see it. Restart the server.`);
}
