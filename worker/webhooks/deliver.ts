// Gives a request that has been let in, or a replay of one, to the bindings of its webhook.
import { type Caller, callerOfProject } from "../../core/caller.ts";
import type { Arrival, Verdict } from "../../core/deliveries.ts";
import { parseDurationMs } from "../../core/duration.ts";
import { verdictOf } from "../../core/engine/deliveries.ts";
import { refuse } from "../../core/errors.ts";
import { inputText } from "../../core/input-text.ts";
import { WEBHOOK_INPUT_MAX_BYTES } from "../../core/limits.ts";
import type { WebhookRoute } from "../../core/routing.ts";
import { passes } from "../../core/triggers/where.ts";
import { ANSWER_DEFAULT_MS, type AnswerConfig } from "../../core/webhooks/answer.ts";
import type { WebhookConfig } from "../../core/webhooks/config.ts";
import type { Env } from "../../durable-objects/env.ts";
import type { Delivered } from "../../durable-objects/runs/deliveries.ts";
import { principalOfEnabler, suspensionOf } from "../enablements/standing.ts";
import type { ProjectHandle } from "../projects/project-handle.ts";
import { type Bound, sendEvent } from "../triggers/parts.ts";
import type { WebhookPayload } from "./payload.ts";
import { alertOfRefusals } from "./turned-away.ts";

type WebhookBound = Bound & { config: WebhookConfig };

export interface Delivery {
  arrival: Arrival;
  payload: WebhookPayload;
  /** What a repeat has in common with it. */
  identity: unknown[] | undefined;
  /** For a sender who is waiting. */
  arrivedAtMs?: number;
  onlyWorkflow?: string;
}

export interface Outcome extends Verdict {
  /** Of the binding that is to answer the sender. */
  answer?: AnswerConfig;
  answering: Delivered["answering"];
}

const bindings = new WeakMap<WebhookRoute, WebhookBound[]>();

/** In the order of their workflows' names. */
function bindingsOf(webhook: WebhookRoute): WebhookBound[] {
  let bound = bindings.get(webhook);
  if (!bound) {
    bound = webhook.targets
      .toSorted((a, b) => (a.workflow.name < b.workflow.name ? -1 : 1))
      .flatMap((target) =>
        target.workflow.triggers.flatMap((binding) =>
          binding.kind === "webhook" && binding.config.name === webhook.config.name
            ? { target, binding, config: binding.config }
            : [],
        ),
      );
    bindings.set(webhook, bound);
  }
  return bound;
}

async function callerOf(env: Env, project: ProjectHandle, { config, member, targets }: WebhookRoute): Promise<Caller> {
  if (!member) return callerOfProject("webhook", config.name);
  const principal = await principalOfEnabler(env, project, member);
  if (!principal || targets.some(({ workflow }) => suspensionOf(principal, workflow)))
    refuse("forbidden", "This webhook is suspended: the member who enabled it has lost access that it needs.");
  return principal.caller;
}

/** What it throws is not in the log yet. Call it inside `withRouting`. */
export async function deliver(
  env: Env,
  project: ProjectHandle,
  webhook: WebhookRoute,
  { arrival, payload, identity, arrivedAtMs, onlyWorkflow }: Delivery,
): Promise<Outcome> {
  const caller = await callerOf(env, project, webhook);
  const input = { source: "webhook", payload };
  const text = inputText(input, WEBHOOK_INPUT_MAX_BYTES);
  const bound = bindingsOf(webhook).filter(
    ({ target, config }) => passes(config.where, input) && (!onlyWorkflow || target.workflow.name === onlyWorkflow),
  );
  const answerer = arrivedAtMs === undefined ? undefined : bound.find(({ config }) => config.answer);
  const answer = answerer?.config.answer;
  const { results, alertCount, answering } = await sendEvent(project, bound, {
    id: arrival.id,
    source: "webhook",
    caller,
    // Whatever its member may do in person, a delivery reaches no other caller's run.
    onlyCallerId: webhook.member?.id,
    input,
    text,
    identity,
    arrival,
    answer: answerer && {
      workflowName: answerer.target.workflow.name,
      waitMs: (parseDurationMs(answer?.within ?? "") ?? ANSWER_DEFAULT_MS) - (Date.now() - Number(arrivedAtMs)),
    },
  });
  const verdict = verdictOf(arrival.id, results);
  if (alertCount) await alertOfRefusals(project, arrival, verdict, alertCount);
  return { ...verdict, answer, answering };
}
