// Which model an agent runs on, given the APIs that its harness speaks.
import type { AgentKind } from "../../core/agents/definition.ts";
import { refuse } from "../../core/errors.ts";
import { type ModelApi, splitModelName } from "../../core/models/provider.ts";

type Defaults = Partial<Record<ModelApi, string>>;

const USUAL: Defaults = { anthropic: "claude-sonnet-4-5", openai: "gpt-5" };

/** For an agent that names no model. A harness speaks only the APIs that it has one for. */
const DEFAULT_MODELS: Record<AgentKind, Defaults> = {
  builtin: USUAL,
  "claude-code": { anthropic: USUAL.anthropic },
  // Codex gives its full tools only to the models that it knows.
  codex: { openai: "gpt-5.5" },
  opencode: USUAL,
  copilot: USUAL,
  acp: USUAL,
};

export function chooseModel(
  kind: AgentKind,
  named: string | undefined,
  providers: { name: string; api: ModelApi }[],
): { model: string; api: ModelApi } {
  if (providers.length === 0)
    refuse("wrong_state", "No model is set up. An owner can add one with `foldwork providers add`.");
  const defaults = DEFAULT_MODELS[kind];
  const speaks = `An agent of the kind "${kind}" speaks only the ${Object.keys(defaults).join(" or ")} API`;
  if (named === undefined) {
    const { name, api } =
      providers.find(({ api }) => defaults[api]) ??
      refuse("wrong_state", `${speaks}, and no provider does. An owner can add one with \`foldwork providers add\`.`);
    return { model: `${name}/${defaults[api]}`, api };
  }
  const { provider } = splitModelName(named);
  const { api } =
    providers.find(({ name }) => name === provider) ??
    refuse(
      "wrong_state",
      `The model ${named} needs a provider named "${provider}". An owner can add it with \`foldwork providers add\`.`,
    );
  if (!defaults[api])
    refuse("wrong_state", `${speaks}, and the provider of ${named} speaks ${api}'s. Choose another model or kind.`);
  return { model: named, api };
}
