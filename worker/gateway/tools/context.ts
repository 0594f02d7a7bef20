// An agent acts for whoever sent its turn's message, with what they hold at the moment of each operation.
import type { Env } from "../../../durable-objects/env.ts";
import { checkTurn } from "../../access/authorize.ts";
import type { Principal } from "../../access/principal.ts";
import { principalOfSender } from "../../access/run-credential.ts";
import type { Admitted } from "../admit.ts";
import type { AgentContext } from "./tool.ts";

export async function principalNow({ env, project, admission }: Admitted & { env: Env }): Promise<Principal> {
  const { sentBy, agent, workspace, sessionId } = admission;
  return { ...checkTurn(await principalOfSender(env, project, sentBy), agent.slug, workspace), sessionId };
}

export function contextOf(env: Env, admitted: Admitted): AgentContext {
  const { project, principal, admission } = admitted;
  const context: AgentContext = {
    ...admitted,
    env,
    principal: { ...principal, sessionId: admission.sessionId },
    operations: { env, projectId: project.projectId, credential: () => principalNow(context) },
  };
  return context;
}
