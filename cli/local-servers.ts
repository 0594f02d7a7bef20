// Each running `foldwork start` leaves a note in the user's state folder, so that other commands find it from anywhere.
// A note holds no token: that stays in the server's data folder, beside the one URL that it may be sent to.
import { globSync, mkdirSync, rmSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { z } from "zod";
import { newId } from "../core/ids.ts";
import { acquireLock } from "./launcher/lock.js";
import { LOCAL_FILE } from "./paths.ts";
import { readState, writeState } from "./state-file.ts";

const LOCK_SUFFIX = ".lock";

export const LOOPBACK_HOST = /^(?:localhost|127\.0\.0\.1|\[::1\])$/;

const Note = z.object({ version: z.literal(1), dataDir: z.string() });

// Loopback only, so that a folder from someone else cannot point this machine's commands at another host.
const LocalFile = z.object({ url: z.url({ hostname: LOOPBACK_HOST }), token: z.string() });

export interface LocalServer extends z.infer<typeof LocalFile> {
  dataDir: string;
}

function notesFolder(): string {
  return join(process.env.XDG_STATE_HOME || join(homedir(), ".local", "state"), "foldwork", "servers");
}

function removeNote(path: string): void {
  for (const file of [path, path + LOCK_SUFFIX]) rmSync(file, { force: true });
}

/** The note lasts as long as this process holds its lock. A process id could be another's after a crash. */
export async function noteRunningServer(dataDir: string): Promise<void> {
  mkdirSync(notesFolder(), { recursive: true });
  const path = join(notesFolder(), `${newId("server")}.json`);
  const release = await acquireLock(path + LOCK_SUFFIX, 0);
  process.once("exit", () => {
    removeNote(path);
    release?.();
  });
  const note: z.infer<typeof Note> = { version: 1, dataDir };
  writeState(path, note);
}

export async function runningServers(): Promise<LocalServer[]> {
  const servers: LocalServer[] = [];
  for (const name of globSync("*.json", { cwd: notesFolder() })) {
    const path = join(notesFolder(), name);
    const release = await acquireLock(path + LOCK_SUFFIX, 0);
    if (release) {
      removeNote(path);
      release();
    }
    const note = readState(path, Note);
    const server = note && serverOf(note.dataDir);
    if (server) servers.push(server);
  }
  return servers;
}

export function serverOf(dataDir: string): LocalServer | undefined {
  const local = readState(join(dataDir, LOCAL_FILE), LocalFile);
  return local && { ...local, dataDir };
}
