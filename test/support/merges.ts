// Histories for merges, and what native git makes of them.
import { spawnSync } from "node:child_process";
import type { Git } from "./git.ts";

/** By path. A text is bytes, one a character, and may start with `exec:` or `link:`. */
export type Tree = Record<string, string>;

const MODES: Record<string, string> = { "exec:": "100755", "link:": "120000" };
let seconds = 1_700_000_000;

/** Input for `git fast-import`. Its parents are branches. */
export function commitOf(branch: string, tree: Tree, ...parents: string[]) {
  const files = Object.entries(tree).map(([path, text]) => {
    const mode = MODES[text.slice(0, 5)];
    const content = mode ? text.slice(5) : text;
    return `M ${mode ?? "100644"} inline ${path}\ndata ${content.length}\n${content}\n`;
  });
  const links = parents.map((parent, index) => `${index ? "merge" : "from"} refs/heads/${parent}\n`);
  const header = `commit refs/heads/${branch}\ncommitter Test <test@example.com> ${seconds++} +0000\ndata 0\n`;
  return `${header}${links.join("")}deleteall\n${files.join("")}`;
}

function run({ cwd }: Git, args: string[], input?: Buffer) {
  const env = { PATH: process.env.PATH, GIT_CONFIG_NOSYSTEM: "1" };
  const { status, stdout, stderr } = spawnSync("git", args, { cwd, env, input });
  if (status !== 0 && stdout.length === 0) throw new Error(String(stderr));
  return { status, output: String(stdout) };
}

export function importCommits(git: Git, commits: string[]) {
  run(git, ["fast-import", "--quiet"], Buffer.from(commits.join(""), "latin1"));
}

export function nativeMerge(git: Git, ours: string, theirs: string): { tree?: string; paths?: string[] } {
  const { status, output } = run(git, [
    "merge-tree",
    "--write-tree",
    "-z",
    "--name-only",
    "--no-messages",
    ours,
    theirs,
  ]);
  const [tree, ...paths] = output.split("\0").filter(Boolean);
  // Git names a file that it had to put aside after its branch.
  return status === 0
    ? { tree }
    : { paths: [...new Set(paths.map((path) => path.replace(`~${ours}`, "").replace(`~${theirs}`, "")))].sort() };
}

/** Twelve lines that only files of the same name are like, with some replaced. */
export function linesOf(name: string, edits: Record<number, string> = {}, end = "\n") {
  return Array.from({ length: 12 }, (_, line) => (edits[line] ?? `${name} ${name} ${name} ${line}`) + end).join("");
}
