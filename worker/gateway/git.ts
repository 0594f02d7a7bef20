// Git for a sandbox: it fetches what its session may see, and pushes only the session's branch.
import { refuse } from "../../core/errors.ts";
import type { Service } from "../../durable-objects/repository/remote/advertisement.ts";
import { callBranch } from "../../durable-objects/shared/session-branch.ts";
import { pusherOf } from "../files/callers.ts";
import { reportOfPush } from "../git/push.ts";
import type { GitAccess } from "../git/routes.ts";
import type { RequestContext } from "../http/route.ts";
import { admitGrant } from "./admit.ts";

export async function admitToSession({ env, req, executionCtx }: RequestContext, service: Service): Promise<GitAccess> {
  const { project, admission, principal } = await admitGrant(env, req.raw);
  if (service === "git-receive-pack" && admission.agent.isReadOnly)
    refuse("forbidden", "This agent may change nothing.");
  const workspace = { ...admission.workspace, sessionId: admission.sessionId };
  const pusher = pusherOf(principal);
  return {
    advertise: () => callBranch(project, workspace, "advertise", service, pusher),
    uploadPack: (request, version) => callBranch(project, workspace, "uploadPack", request, version, pusher),
    receivePack: async (body) => {
      const push = await callBranch(project, workspace, "receivePack", body, pusher);
      return reportOfPush(push, { env, project, principal }, (work) => executionCtx.waitUntil(work));
    },
  };
}
