// Native git in a repository that the agent does not know of, with no hooks, settings or filters of anyone else's.
// Paths go in and out as byte strings, since a file's name need not be UTF-8.
import { execFile } from "node:child_process";
import { MIB } from "../../core/limits.ts";

const GIT_TIMEOUT_MS = 10 * 60_000;
const OUTPUT_MAX_BYTES = 256 * MIB;

export const AGENT_IDENTITY = { name: "Agent", email: "agent@foldwork.invalid" };

export type Git = (args: string[], input?: string) => Promise<string>;

export const toText = (bytes: string): string => Buffer.from(bytes, "latin1").toString();

export const splitRecords = (output: string): string[] => output.split("\0").slice(0, -1);

export const joinRecords = (records: string[]): string => records.map((record) => `${record}\0`).join("");

/** The pairs of a status letter and a path, from `--name-status -z`. */
export function statusesOf(output: string): { status: string; path: string }[] {
  return Array.from(output.matchAll(/([^\0]+)\0([^\0]+)\0/g), ([, status = "", path = ""]) => ({ status, path }));
}

export class GitError extends Error {
  readonly output: string;

  constructor(message: string, output: string) {
    super(message);
    this.output = output;
  }
}

export function gitAt(gitFolder: string, workTree: string): Git {
  const env = {
    PATH: process.env.PATH,
    GIT_DIR: gitFolder,
    GIT_WORK_TREE: workTree,
    GIT_CONFIG_NOSYSTEM: "1",
    GIT_ATTR_NOSYSTEM: "1",
    GIT_TERMINAL_PROMPT: "0",
  };
  const options = {
    cwd: workTree,
    env,
    timeout: GIT_TIMEOUT_MS,
    encoding: "latin1",
    maxBuffer: OUTPUT_MAX_BYTES,
  } as const;
  return (args, input = "") =>
    new Promise((resolve, reject) => {
      const child = execFile("git", args, options, (error, output, complaint) => {
        if (!error) resolve(output);
        else
          reject(new GitError(`git ${args[0]} failed: ${toText(complaint).trim() || error.message}`, toText(output)));
      });
      // A git that stops reading says why by its exit.
      child.stdin?.on("error", () => {}).end(input, "latin1");
    });
}
