// Whose a session's commits are. That is settled when it starts, by what its starter holds, and a fork inherits it.

import type { Access } from "../access/access.ts";
import type { Checkout } from "../sessions/checkout.ts";

/** In the workspace, where no checkpoint and no search meets them. */
export const SEEDED_SKILLS_FOLDER = ".git/skills";

export interface WorkspaceKind {
  /**
   * shared: its branch is one of the project's. private: it starts from the project's files, and only the session
   * leads to its commits. empty: it is private, and has nothing of the project's.
   */
  reach: "shared" | "private" | "empty";
  /** The first session of a line of forks, which keep their commits together. */
  originId: string;
  /** Where its files are from, if not from the project. */
  checkout?: Checkout;
}

export interface SessionWorkspace extends WorkspaceKind {
  sessionId: string;
}

export const branchOfSession = (sessionId: string): string => `work/${sessionId}`;

export function reachOf({ permissions }: Access): WorkspaceKind["reach"] {
  return permissions.has("program:write") ? "shared" : permissions.has("program:read") ? "private" : "empty";
}
