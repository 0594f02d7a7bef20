// A project's remote, for the handlers here and for those of a code host. Each function checks the access that it needs.

import { type Answer, refuse, unwrap } from "../../core/errors.ts";
import type { RemoteView, Synced } from "../../core/operations/remotes.ts";
import type { Syncer } from "../../durable-objects/repository/sync/link.ts";
import type { SyncReply } from "../../durable-objects/repository/sync/remote.ts";
import { admit } from "../access/authorize.ts";
import { forgetAccess } from "../access/principal.ts";
import { authorOf, pusherOf } from "../files/callers.ts";
import { deployPushed } from "../git/push.ts";
import type { ProjectContext } from "../operations/handler.ts";
import { type Source, withDestination } from "./destination.ts";

export function syncerOf({ principal, project }: ProjectContext): Syncer {
  admit("program:write", principal, project.projectId);
  return { ...pusherOf(principal), caller: principal.caller, author: authorOf(principal) };
}

/** Call it before making a repository to link, too. */
export function checkMayLink({ principal, project }: ProjectContext): void {
  admit("*", principal, project.projectId);
  // Later syncs act as the caller, who may hold more than the run does.
  if (principal.run) refuse("forbidden", "Only a member or a token can link a remote, and not a workflow's code.");
}

/** Refuses with `not_found` where there is none. */
export async function getRemote({ project }: ProjectContext): Promise<RemoteView> {
  return unwrap(await project.repository().remote());
}

export async function linkRemote(
  context: ProjectContext,
  { url, connection, defaultBranch }: Source & { defaultBranch?: string },
): Promise<RemoteView> {
  checkMayLink(context);
  return withDestination(context, { url, connection }, "fetch", async (destination) =>
    unwrap(await context.project.repository().link(destination, { connection, defaultBranch }, syncerOf(context))),
  );
}

/** Gives the last that a push would have shown of it. */
async function deploy(context: ProjectContext, sha: string): Promise<string | undefined> {
  forgetAccess(context.project.projectId);
  let said: string | undefined;
  await deployPushed(context, sha, (text) => {
    said = text;
  });
  if (said) unwrap(await context.project.repository().noteDeploy(sha, said));
  return said;
}

export async function syncRemote(context: ProjectContext): Promise<Synced> {
  const syncer = syncerOf(context);
  const remote = await getRemote(context);
  return withDestination(context, remote, remote.origin === "created" ? "push" : "fetch", async (destination) => {
    const reply = unwrap((await context.project.repository().sync(destination, syncer)) as Answer<SyncReply>);
    const deployed = reply.movedToId && (await deploy(context, reply.movedToId));
    return { ...unwrap(reply), deploy: deployed };
  });
}

export async function pushWorkBranch(
  context: ProjectContext,
  { ref, name = ref }: { ref: string; name?: string },
): Promise<{ branch: string; sha: string }> {
  const syncer = syncerOf(context);
  const remote = await getRemote(context);
  const sha = unwrap(await context.project.repository().resolve(ref));
  return withDestination(context, remote, "push", async (destination) =>
    unwrap(await context.project.repository().pushBranch(destination, { sha, name }, syncer)),
  );
}
