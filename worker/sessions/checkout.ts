// Brings a commit from a code host to a session. The connection's credential goes no further than the repository object.
import type { SessionWorkspace } from "../../core/agents/workspace.ts";
import { refuse } from "../../core/errors.ts";
import { CheckedOut, type Checkout, type CheckoutRequest } from "../../core/sessions/checkout.ts";
import type { SessionInfo } from "../../core/sessions/state.ts";
import { callBranch } from "../../durable-objects/shared/session-branch.ts";
import { Line } from "../connections/line.ts";
import { pusherOf } from "../files/callers.ts";
import type { ProjectContext } from "../operations/handler.ts";
import { withDestination } from "../remotes/destination.ts";

type Place = Pick<Checkout, "connection" | "repo" | "url">;

async function locate(context: ProjectContext, { connection, repo }: CheckoutRequest): Promise<Place> {
  const scope = { repository: repo, permissions: { contents: "read" } } as const;
  const { name, opened } = await Line.open(context, connection, "git.fetch", scope);
  const { gitUrl } = opened.service;
  if (!gitUrl) refuse("forbidden", `${name} is not for git. Set its gitUrl, and give its credential again.`);
  return { connection: name, repo, url: new URL(`/${repo}.git`, gitUrl).href };
}

function fetchRef(
  context: ProjectContext,
  workspace: SessionWorkspace,
  place: Place,
  ref = "HEAD",
): Promise<CheckedOut> {
  return withDestination(context, place, "fetch", (destination) =>
    callBranch(context.project, workspace, "checkOut", destination, ref, pusherOf(context.principal)),
  );
}

export async function checkOut(
  context: ProjectContext,
  workspace: SessionWorkspace,
  request: CheckoutRequest,
): Promise<Checkout> {
  const place = await locate(context, request);
  return { ...place, ...(await fetchRef(context, workspace, place, request.ref)) };
}

/** For a turn. A session stays with the repository that it began with. */
export async function checkOutAgain(
  context: ProjectContext,
  { id: sessionId, workspace }: SessionInfo,
  request: CheckoutRequest,
  /** The session has just begun from that ref. */
  isFetched: boolean,
): Promise<CheckedOut> {
  const place = await locate(context, request);
  const { connection, url = "", repo = "no repository of a code host" } = workspace.checkout ?? {};
  if (place.connection !== connection || place.url.toLowerCase() !== url.toLowerCase())
    refuse("wrong_state", `This session works on ${repo}, and cannot change its repository or its connection.`);
  if (isFetched) return CheckedOut.parse(workspace.checkout);
  return fetchRef(context, { ...workspace, sessionId }, place, request.ref);
}
