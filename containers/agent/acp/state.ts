// What is carried to another sandbox: the session's id, and a copy of the program's own files. It is a copy because
// the program goes on writing while a savepoint is packed.
import { existsSync, globSync } from "node:fs";
import { cp, readFile, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { HarnessSetting } from "../harness.ts";

export interface Carried {
  version: 1;
  sessionId: string;
  /** Those that the conversation holds, for a program that takes them only in a message. */
  instructions?: string;
  /** In a save from mid-turn, a line for each of the latest calls that had ended. The program's record may lag. */
  endedCalls?: string[];
}

export class State {
  readonly #home: string;
  readonly #globs: string[];
  readonly #copy: string;
  readonly #note: string;

  constructor({ home, stateFolder }: HarnessSetting, globs: string[]) {
    this.#home = home;
    this.#globs = globs;
    this.#copy = join(stateFolder, "home");
    this.#note = join(stateFolder, "session.json");
  }

  async bringBack(): Promise<Carried | undefined> {
    if (!existsSync(this.#note)) return undefined;
    const carried: Carried = JSON.parse(await readFile(this.#note, "utf8"));
    if (carried.version !== 1) throw new Error("This conversation was saved by a later version of Foldwork.");
    await this.#mirror(this.#copy, this.#home);
    return carried;
  }

  async keep(carried: Carried): Promise<void> {
    await this.#mirror(this.#home, this.#copy);
    await writeFile(this.#note, JSON.stringify(carried));
  }

  async #mirror(from: string, to: string): Promise<void> {
    for (const path of globSync(this.#globs, { cwd: to })) await rm(join(to, path), { recursive: true, force: true });
    for (const path of globSync(this.#globs, { cwd: from })) {
      await cp(join(from, path), join(to, path), { recursive: true, verbatimSymlinks: true });
    }
  }
}
