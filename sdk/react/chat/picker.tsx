// Which agent answers, on which model, and how hard it thinks.
import { type ReactNode, useId } from "react";
import { paths } from "../../../core/console-paths.ts";
import type { AgentView } from "../../../core/operations/agents.ts";
import type { ProviderView } from "../../../core/operations/model-providers.ts";
import type { SessionInfo } from "../../../core/sessions/state.ts";
import { useAccess } from "../access.ts";
import { humanize, LinkButton, Note, Select, TextField } from "../kit/index.ts";
import { useList } from "../operations.ts";
import { useIsMember, useIsOwner } from "./context.ts";

export type Choice = Pick<SessionInfo, "agent" | "model" | "effort">;

const EFFORTS: Choice["effort"][] = ["low", "medium", "high", "max"];

export const useAgents = (): AgentView[] | undefined => useList("agents.list", {}, { loadsAll: true }).data;

export const nameOfAgent = (agents: AgentView[] | undefined, slug: string): string =>
  agents?.find((agent) => agent.slug === slug)?.name ?? humanize(slug);

const useProviders = (): ProviderView[] | undefined =>
  useList("modelProviders.list", useIsMember() ? {} : null, { loadsAll: true }).data;

export function NoModelNote(): ReactNode {
  const isOwner = useIsOwner();
  const add = (
    <LinkButton isSmall to={paths.organizationSettings("models")}>
      {isOwner ? "Add a provider" : "See the models"}
    </LinkButton>
  );
  return (
    useProviders()?.length === 0 && (
      <Note tone="warning" action={add}>
        An agent needs a model, and none is set up. {isOwner ? "Add" : "Ask an owner to add"} a provider, such as
        Anthropic or OpenAI, with its API key.
      </Note>
    )
  );
}

interface PickerProps {
  choice: Choice;
  onChange(choice: Choice): void;
  isLabelHidden?: boolean;
}

function ModelField({ choice, onChange, isLabelHidden }: PickerProps): ReactNode {
  const listId = useId();
  const agents = useAgents() ?? [];
  const prices = useList("modelPrices.list", useIsMember() ? {} : null).data ?? [];
  const known = new Set([
    ...agents.flatMap(({ definition }) => definition?.model ?? []),
    ...prices.map(({ name }) => name),
    ...(useProviders() ?? []).map(({ name }) => `${name}/`),
  ]);
  return (
    <>
      <TextField
        label="Model"
        isLabelHidden={isLabelHidden}
        list={listId}
        placeholder={agents.find(({ slug }) => slug === choice.agent)?.definition?.model ?? "Usual model"}
        pattern="[\w\-]+/\S+"
        title="PROVIDER/MODEL, as in anthropic/claude-sonnet-4-5"
        value={choice.model ?? ""}
        onChange={({ target }) => onChange({ ...choice, model: target.value.trim() || null })}
      />
      <datalist id={listId}>
        {[...known].map((name) => (
          <option key={name} value={name} />
        ))}
      </datalist>
    </>
  );
}

export function Picker(props: PickerProps): ReactNode {
  const { choice, onChange, isLabelHidden } = props;
  const agents = useAgents() ?? [];
  const { can } = useAccess();
  return (
    <>
      <Select
        label="Agent"
        isLabelHidden={isLabelHidden}
        value={choice.agent}
        onChange={({ target }) => onChange({ agent: target.value, model: null, effort: null })}
      >
        {!agents.some(({ slug }) => slug === choice.agent) && <option disabled>{choice.agent}</option>}
        {agents.map(({ slug, description, problem }) => (
          <option key={slug} value={slug} disabled={problem !== undefined} title={problem ?? description}>
            {nameOfAgent(agents, slug)}
            {problem && " (cannot be used)"}
          </option>
        ))}
      </Select>
      {can("program:write") && <ModelField {...props} />}
      <Select
        label="Effort"
        isLabelHidden={isLabelHidden}
        value={choice.effort ?? ""}
        onChange={({ target }) => onChange({ ...choice, effort: EFFORTS.find((one) => one === target.value) ?? null })}
      >
        <option value="">Usual effort</option>
        {EFFORTS.map((effort) => (
          <option key={effort} value={String(effort)}>
            {humanize(String(effort))} effort
          </option>
        ))}
      </Select>
    </>
  );
}
