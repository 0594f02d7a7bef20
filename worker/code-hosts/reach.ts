// The way to a code host for one operation: past the caller's right to the connection and its tool policy, and with
// a token for that operation alone.
import type { TokenScope } from "../../core/connections/github.ts";
import { isUnder } from "../../core/connections/request.ts";
import { refuse } from "../../core/errors.ts";
import type { CodeHostAction } from "../../core/operations/code-hosts.ts";
import { passPolicy } from "../connections/asks.ts";
import { Line } from "../connections/line.ts";
import type { ProjectContext } from "../operations/handler.ts";
import type { CodeHost } from "./code-host.ts";
import { GitHub } from "./github/github.ts";

const PERMISSIONS: Record<CodeHostAction, TokenScope["permissions"]> = {
  "codeHost.repositories": { metadata: "read" },
  "codeHost.import": { metadata: "read" },
  "codeHost.publish": { administration: "write", contents: "read" },
  // GitHub opens one in a private repository only for a token that can read both branches.
  "pullRequests.open": { pull_requests: "write", contents: "read" },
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

interface Needs {
  usesGit?: boolean;
  /** Of the project's remote, where the repository's name was taken from that. */
  remoteUrl?: string;
  /** The repository is not there yet, so no token can name it. */
  isNew?: boolean;
}

/** A repository of the same name on another host is another one. */
function checkGitUrl({ name, opened }: Line, repository = "", remoteUrl?: string): void {
  const { gitUrl } = opened.service;
  if (!gitUrl) refuse("forbidden", `${name} is not for git. Set its gitUrl, and give its credential again.`);
  const url = new URL(remoteUrl ?? `/${repository}.git`, gitUrl);
  if (!isUnder(gitUrl, url)) refuse("forbidden", `${url} is not under ${gitUrl}, the gitUrl of ${name}.`);
}

export async function reachHost(
  context: ProjectContext,
  action: CodeHostAction,
  { projectId: _, connection, ...args }: Asked,
  { usesGit, remoteUrl, isNew }: Needs = {},
): Promise<Reached> {
  const { repository } = args;
  const line = await Line.open(context, connection, action, {
    repository: isNew ? undefined : repository,
    permissions: PERMISSIONS[action],
  });
  const { service, owner } = line.opened;
  // Any other connection may do only what its operations say.
  if (service.kind !== "github")
    refuse("wrong_state", `${line.name} is no code host. If it is GitHub, set its kind to "github".`);
  if (usesGit || remoteUrl) checkGitUrl(line, repository, remoteUrl);
  await passPolicy(context, line, { action, args });
  const writer = [line.name, owner === "member" ? context.principal.caller.id : ""];
  return {
    host: new GitHub(line),
    markOf: (...parts) =>
      context.project.connections().mark(JSON.stringify([action, ...writer, repository?.toLowerCase(), ...parts])),
  };
}
