// Each running `foldwork start` leaves a note in the user's state folder, so that other commands find it from anywhere.
// A note holds no token: that stays in the server's data folder, beside the one URL that it may be sent to.
import { existsSync, readdirSync, rmSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { z } from "zod";
import { sha256Hex } from "../core/ids.ts";
import { LOCAL_FILE } from "./paths.ts";
import { readState, writeState } from "./state-file.ts";

const Note = z.object({ version: z.literal(1), dataDir: z.string(), pid: z.int().positive() });

// Loopback only, so that a folder from someone else cannot point this machine's commands at another host.
const LocalFile = z.object({ url: z.url({ hostname: /^(?:localhost|127\.0\.0\.1|\[::1\])$/ }), token: z.string() });

export interface LocalServer extends z.infer<typeof LocalFile> {
  dataDir: string;
}

function notesFolder(): string {
  return join(process.env.XDG_STATE_HOME || join(homedir(), ".local", "state"), "foldwork", "servers");
}

/** Gives the function that removes the note. One that a crash leaves behind names a dead process, and is passed over. */
export function noteRunningServer(dataDir: string): () => void {
  const path = join(notesFolder(), `${sha256Hex(dataDir)}.json`);
  const note: z.infer<typeof Note> = { version: 1, dataDir, pid: process.pid };
  writeState(path, note);
  return () => rmSync(path, { force: true });
}

export function runningServers(): LocalServer[] {
  const folder = notesFolder();
  const names = existsSync(folder) ? readdirSync(folder).filter((name) => name.endsWith(".json")) : [];
  return names.flatMap((name) => {
    const note = readState(join(folder, name), Note);
    return (note && isRunning(note.pid) && serverOf(note.dataDir)) || [];
  });
}

export function serverOf(dataDir: string): LocalServer | undefined {
  const local = readState(join(dataDir, LOCAL_FILE), LocalFile);
  return local && { ...local, dataDir };
}

function isRunning(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}
