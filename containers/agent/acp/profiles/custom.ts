// The kind `acp`: any program, which learns of the gateway from its environment.
import { join } from "node:path";
import { invariant } from "../../../../core/errors.ts";
import type { Profile } from "../profile.ts";

export const custom: Profile = ({ agent, home, model, modelUrl, gatewayKey }) => {
  invariant(agent.acp, "an agent of the kind acp has no command");
  const { command } = agent.acp;
  const usual: Record<string, string> =
    agent.api === "anthropic"
      ? { ANTHROPIC_BASE_URL: modelUrl, ANTHROPIC_API_KEY: gatewayKey }
      : { OPENAI_BASE_URL: `${modelUrl}/v1`, OPENAI_API_KEY: gatewayKey };
  return {
    name: `The program ${JSON.stringify(command.join(" "))}`,
    command,
    env: {
      ...usual,
      FOLDWORK_MODEL: model,
      FOLDWORK_MODEL_API: agent.api,
      FOLDWORK_MODEL_URL: modelUrl,
      FOLDWORK_MODEL_KEY: gatewayKey,
      FOLDWORK_STATE: join(home, "state"),
    },
    files: { "state/.keep": "" },
    state: ["state"],
  };
};
