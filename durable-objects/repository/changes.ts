// Turns a request's files into a tree of changes, refusing all that can be refused without looking at the repository.
import { refuse } from "../../core/errors.ts";
import type { FileChange } from "../../core/operations/files.ts";
import { toByteString } from "./format/tree.ts";
import { checkGitFile } from "./git-files.ts";
import { COMMIT_MAX_DIRECTORIES, COMMIT_MAX_FILES } from "./limits.ts";
import { checkPath, quote } from "./names.ts";

export interface NewFile {
  content: Buffer;
  /** Left out, the file keeps the bit that it has. */
  executable?: boolean;
}

/** One name can have both: a file that is deleted to make way for a directory, or the reverse. */
export interface Change {
  file?: NewFile | null;
  inside?: Changes;
}

/** By name, as a byte string. */
export type Changes = Map<string, Change>;

function decodeBase64(path: string, base64: string): Buffer {
  try {
    return Buffer.from(Uint8Array.fromBase64(base64).buffer);
  } catch {
    refuse("invalid_request", `The content of ${quote(path)} is not base64. Use the standard alphabet, with + and /.`);
  }
}

function newFile(path: string, change: NonNullable<FileChange>): NewFile {
  if (typeof change !== "string") return { content: decodeBase64(path, change.base64), executable: change.executable };
  if (!change.isWellFormed()) {
    refuse(
      "invalid_request",
      `The text of ${quote(path)} holds half a surrogate pair, which UTF-8 cannot store. Send its bytes as base64.`,
    );
  }
  return { content: Buffer.from(change) };
}

export function refuseLargeCommit(limit: string): never {
  refuse("too_large", `One commit can change at most ${limit}. Split the change into several commits.`);
}

export function parseChanges(files: Record<string, FileChange>): Changes {
  const requested = Object.entries(files);
  if (requested.length > COMMIT_MAX_FILES) refuseLargeCommit(`${COMMIT_MAX_FILES} files`);
  const root: Change = {};
  let directories = 0;
  for (const [path, fileChange] of requested) {
    checkPath(path);
    let change = root;
    for (const name of toByteString(path).split("/")) {
      if (!change.inside && directories++ > COMMIT_MAX_DIRECTORIES) {
        refuseLargeCommit(`${COMMIT_MAX_DIRECTORIES} directories`);
      }
      change.inside ??= new Map();
      const next = change.inside.get(name) ?? {};
      change.inside.set(name, next);
      change = next;
    }
    change.file = fileChange === null ? null : newFile(path, fileChange);
    if (change.file) checkGitFile(path, change.file.content);
  }
  return root.inside ?? new Map();
}

export function checkMessage(message: string): void {
  if (message.includes("\0") || !message.isWellFormed()) {
    refuse("invalid_request", "Git cannot store a message with a NUL character or half a surrogate pair. Remove it.");
  }
}
