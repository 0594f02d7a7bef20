// The way to a code host for one operation: past the caller's right to the connection and its tool policy, and with
// a token for that operation alone.
import type { TokenScope } from "../../core/connections/github.ts";
import { refuse } from "../../core/errors.ts";
import type { CodeHostAction } from "../../core/operations/code-hosts.ts";
import { passPolicy } from "../connections/asks.ts";
import { Line } from "../connections/line.ts";
import type { ProjectContext } from "../operations/handler.ts";
import type { CodeHost } from "./code-host.ts";
import { GitHub } from "./github/github.ts";

const PERMISSIONS: Record<CodeHostAction, TokenScope["permissions"]> = {
  "codeHost.repositories": { metadata: "read" },
  "pullRequests.list": { pull_requests: "read" },
  "pullRequests.get": { pull_requests: "read" },
  "pullRequests.files": { pull_requests: "read" },
  "pullRequests.comments": { pull_requests: "read" },
  "pullRequests.comment": { pull_requests: "write" },
  "pullRequests.reviews": { pull_requests: "read" },
  "pullRequests.review": { pull_requests: "write" },
};

export interface Reached {
  host: CodeHost;
  /** For a write that `parts` name. Each connection and each member's own account has marks of its own. */
  markOf(...parts: (string | number)[]): Promise<string>;
}

interface Asked {
  projectId: string;
  connection: string;
  repository?: string;
}

export async function reachHost(
  context: ProjectContext,
  action: CodeHostAction,
  { projectId: _, connection, ...args }: Asked,
): Promise<Reached> {
  const { repository } = args;
  const line = await Line.open(context, connection, action, { repository, permissions: PERMISSIONS[action] });
  const { service, owner } = line.opened;
  // Any other connection may do only what its operations say.
  if (service.kind !== "github")
    refuse("wrong_state", `${line.name} is no code host. If it is GitHub, set its kind to "github".`);
  await passPolicy(context, line, { action, args });
  const writer = [line.name, owner === "member" ? context.principal.caller.id : ""];
  return {
    host: new GitHub(line),
    markOf: (...parts) =>
      context.project.connections().mark(JSON.stringify([action, ...writer, repository?.toLowerCase(), ...parts])),
  };
}
