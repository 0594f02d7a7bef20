// What a repository tells agents: AGENTS.md and CLAUDE.md, and the files that they name as @PATH.
import { realpath } from "node:fs/promises";
import { dirname, join, relative, resolve } from "node:path";
import { cut } from "../../../core/json.ts";
import { KIB } from "../../../core/limits.ts";
import { readTextFile } from "./text-file.ts";

const NAMES = ["AGENTS.md", "CLAUDE.md", ".claude/CLAUDE.md"];
const GUIDANCE_MAX_CHARACTERS = 64 * KIB;

/** Gives each file once, however many names it has. */
export class Guidance {
  readonly #root: string;
  readonly #seen = new Set<string>();

  constructor(root: string) {
    this.#root = root;
  }

  /** That of `folder` and of those above it in the workspace, outermost first. */
  async of(folder: string): Promise<string> {
    if (relative(this.#root, folder).startsWith("..")) return "";
    let text = folder === this.#root ? "" : await this.of(dirname(folder));
    for (const name of NAMES) text += await this.#read(join(folder, name));
    return cut(text, GUIDANCE_MAX_CHARACTERS);
  }

  async #read(path: string): Promise<string> {
    const real = await realpath(path).catch(() => undefined);
    if (!real || this.#seen.has(real) || relative(await realpath(this.#root), real).startsWith("..")) return "";
    this.#seen.add(real);
    const file = await readTextFile(real).catch(() => undefined);
    if (!file) return "";
    const own = cut(file.text, GUIDANCE_MAX_CHARACTERS);
    let text = `\n\nThe project's instructions in ${relative(this.#root, path)}:\n\n${own}`;
    for (const [named] of own.replace(/`[^`]*`/g, "").matchAll(/(?<=(^|\s)@)[\w./-]*\w/g)) {
      if (text.length < GUIDANCE_MAX_CHARACTERS) text += await this.#read(resolve(dirname(path), named));
    }
    return text;
  }
}
