// The check before everything at the gateway: a request is from the live attempt of a session, or it is refused.
import { type Admission, sessionOfGrant } from "../../core/agents/grant.ts";
import { Refusal, refuse } from "../../core/errors.ts";
import type { Env } from "../../durable-objects/env.ts";
import type { Session } from "../../durable-objects/session/session.ts";
import { checkTurn } from "../access/authorize.ts";
import { bearerTokenOf } from "../access/members.ts";
import type { Principal } from "../access/principal.ts";
import { principalOfSender } from "../access/run-credential.ts";
import { ProjectHandle } from "../projects/project-handle.ts";

export interface Admitted {
  project: ProjectHandle;
  session: DurableObjectStub<Session>;
  admission: Admission;
  /** Whoever sent the turn's message, with what they hold now. */
  principal: Principal;
}

function grantOf(request: Request): string {
  const basic = /^Basic +(\S+)$/i.exec(request.headers.get("authorization") ?? "")?.[1];
  const password =
    basic &&
    Buffer.from(basic, "base64")
      .toString()
      .replace(/^[^:]*:/, "");
  return (
    [bearerTokenOf(request), request.headers.get("x-api-key"), password].find((one) => one?.startsWith("fwg_")) ?? ""
  );
}

function refuseGrant(): never {
  refuse("unauthenticated", "This needs the grant of an agent's live attempt. A grant ends with its attempt.");
}

export async function admitGrant(env: Env, request: Request): Promise<Admitted> {
  const grant = grantOf(request);
  const { projectId, sessionId } = sessionOfGrant(grant) ?? refuseGrant();
  const project = await ProjectHandle.open(env, projectId).catch((error) => {
    throw error instanceof Refusal ? refuseGrant() : error;
  });
  const session = project.session(sessionId);
  const admission = ((await session.admit(grant)) as Admission | undefined) ?? refuseGrant();
  const { sentBy, agent, workspace } = admission;
  const principal = checkTurn(await principalOfSender(env, project, sentBy), agent.slug, workspace);
  return { project, session, admission, principal };
}
