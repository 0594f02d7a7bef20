// How one call reaches a repository on a code host: its URL checked, and a credential made from the caller's connection.
import { verdictOf } from "../../core/access/tool-policy.ts";
import { basicProof, type Proof } from "../../core/connections/credential.ts";
import { gitScopeOf } from "../../core/connections/github.ts";
import { isUnder } from "../../core/connections/request.ts";
import type { GitAction } from "../../core/connections/settings.ts";
import { Refusal, refuse } from "../../core/errors.ts";
import { parseGitUrl } from "../../core/git-url.ts";
import { checkOutsideUrl } from "../../core/outbound.ts";
import type { Destination } from "../../durable-objects/repository/sync/wire.ts";
import { waitUntilAllowed } from "../connections/asks.ts";
import { Line } from "../connections/line.ts";
import type { ProjectContext } from "../operations/handler.ts";

export interface Source {
  url: string;
  connection?: string;
}

/** Git hosts take a token as the password. GitHub needs this user name for an App's, and GitLab takes any. */
function gitProofOf({ name, opened: { proof, service } }: Line): Proof | undefined {
  if (proof?.place === "query") refuse("invalid_request", `${name} sends its key in the query, which git cannot do.`);
  const token = service.auth.type !== "header" && /^Bearer (.+)/.exec(proof?.value ?? "")?.[1];
  return token ? basicProof("x-access-token", token) : proof;
}

async function openLine(context: ProjectContext, url: string, alias: string, actions: GitAction[]): Promise<Line> {
  const line = await Line.open(context, alias, actions[0], gitScopeOf(url, actions.includes("git.push")));
  const { gitUrl } = line.opened.service;
  if (!gitUrl) refuse("forbidden", `${line.name} is not for git. Set its gitUrl, and give its credential again.`);
  if (!isUnder(gitUrl, new URL(url))) refuse("forbidden", `${line.name} is only for the repositories under ${gitUrl}.`);
  const checkNotDenied = (): void => {
    const denied = actions.find((action) => verdictOf(line.opened.policies, action) === "deny");
    if (denied) refuse("forbidden", `The tool policy denies ${denied} on ${line.name}.`);
  };
  checkNotDenied();
  // To allow a push is to allow the fetch that goes before it.
  const action = actions.findLast((one) => verdictOf(line.opened.policies, one) === "ask");
  if (action) await waitUntilAllowed(context, line, { action, args: { url } });
  checkNotDenied();
  return line;
}

/** Where the host refuses a token that can be renewed, `work` runs once more with a new one. */
export async function withDestination<Value>(
  context: ProjectContext,
  { url: given, connection }: Source,
  use: "fetch" | "push",
  work: (destination: Destination) => Promise<Value>,
): Promise<Value> {
  const reach = { mayReachPrivate: (await context.project.project().identity()).isOperator };
  const url = parseGitUrl(given);
  if (checkOutsideUrl(url, reach).protocol === "http:" && !reach.mayReachPrivate)
    refuse("invalid_request", "Code crosses the public internet only over https.");
  if (!connection) return work({ ...reach, url });
  const line = await openLine(context, url, connection, use === "push" ? ["git.fetch", "git.push"] : ["git.fetch"]);
  const attempt = (): Promise<Value> => {
    const proof = gitProofOf(line);
    return work({ ...reach, url, credential: proof && { proof, gitUrl: String(line.opened.service.gitUrl) } });
  };
  try {
    return await attempt();
  } catch (error) {
    const status = error instanceof Refusal && (error.details as { status?: number } | undefined)?.status;
    if (status !== 401 || !line.opened.canRenew) throw error;
    await line.reopen({ refused: line.opened.proof?.value });
    return attempt();
  }
}
