import type { WorkspaceKind } from "../agents/workspace.ts";
import { sha256Hex } from "../ids.ts";

export const keyOfFile = (
  project: { key(area: "sessions", name: string): string },
  workspace: WorkspaceKind,
  name: string,
): string => project.key("sessions", `${workspace.originId}/${name}`);

/** In the name of each conversation that the attempt with this grant saves. Its next save makes such a one needless. */
export const markOfAttempt = (grant: string): string => sha256Hex(`mark ${grant}`).slice(0, 24);
