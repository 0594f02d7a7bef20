// Turns an event and the bindings that want it into parts, and takes those to their shards.
import type { Caller } from "../../core/caller.ts";
import { type InputChanges, type Part, type ReachPart, type StartPart, skipped } from "../../core/engine/deliveries.ts";
import { correlationKeyOf, keyAt } from "../../core/engine/keys.ts";
import { isHoldersCall, type Run } from "../../core/engine/run.ts";
import { Refusal, refuse, unwrap } from "../../core/errors.ts";
import { SLOT_COUNT, slotOfKey } from "../../core/ids.ts";
import { exceedsBytes } from "../../core/json.ts";
import { formatBytes, INLINE_VALUE_MAX_BYTES, SIGNAL_MAX_BYTES } from "../../core/limits.ts";
import { type Binding, nameOfTrigger } from "../../core/manifest.ts";
import type { DeliveryAction } from "../../core/operations/deliveries.ts";
import type { Routing, Target } from "../../core/routing.ts";
import type { Reach } from "../../core/triggers/reach.ts";
import type { StoredValue } from "../../core/values.ts";
import type { Delivered, DeliveryRequest } from "../../durable-objects/runs/deliveries.ts";
import { type ProjectHandle, refuseStale } from "../projects/project-handle.ts";
import { misfitOf } from "../runs/check-input.ts";
import { inOwnBurst, placingKeyOf, plannedRunOf } from "../runs/start.ts";
import { dropInputs, storeInput } from "../runs/values.ts";
import { meteredAs } from "../usage/limits.ts";

export interface Bound {
  target: Target;
  binding: Binding;
}

export interface BoundEvent extends Pick<DeliveryRequest, "id" | "onlyCallerId" | "arrival" | "answer"> {
  source: Run["source"];
  caller: Caller;
  input: unknown;
  /** The input's JSON. */
  text: string;
  /** The same each time that the event comes, if it can come again. */
  identity: unknown[] | undefined;
}

interface Plan {
  /** By what tells a part from the event's others. */
  parts: Map<string, Part>;
  /** What needed no shard. */
  actions: DeliveryAction[];
}

function planReach({ parts, actions }: Plan, { target, binding }: Bound, reach: Reach, event: BoundEvent): void {
  const workflowName = target.workflow.name;
  const correlationKey = keyAt(reach.key, event.input, `${reach.action}On.key`);
  if (correlationKey === undefined) {
    actions.push({ action: "discarded", workflowName, reason: `It has no value at ${reach.key.join(" or ")}.` });
    return;
  }
  if (reach.action === "signal" && exceedsBytes(event.text, SIGNAL_MAX_BYTES))
    refuse("too_large", `It cannot signal ${workflowName}: a signal holds ${formatBytes(SIGNAL_MAX_BYTES)} of JSON.`);
  const placed = { slot: slotOfKey(correlationKeyOf(workflowName, correlationKey)), workflowName, correlationKey };
  const by = `${binding.kind} ${nameOfTrigger(binding, workflowName)}`;
  const part: ReachPart =
    reach.action === "signal"
      ? { ...placed, action: "signal", signal: reach.signal }
      : { ...placed, action: "cancel", reason: `Its cancelOn matched an event of the ${by}.` };
  parts.set(JSON.stringify([workflowName, correlationKey, "signal" in reach ? reach.signal : null]), part);
}

/** Runs without a key start together, under the name "". One with a key must start in that key's slot. */
function planStart({ parts }: Plan, target: Target, { input, source, caller, onlyCallerId }: BoundEvent): void {
  const misfit = misfitOf(target.workflow, input);
  if (misfit) refuse("invalid_input", misfit);
  const planned = { ...plannedRunOf(target, input, source, caller), enabledAs: target.workflow.name };
  const run = onlyCallerId ? inOwnBurst(planned) : planned;
  const key = placingKeyOf(run);
  if (key !== undefined) parts.set(run.workflowName, { action: "start", slot: slotOfKey(key), runs: [run] });
  else if (parts.has("")) (parts.get("") as StartPart).runs.push(run);
  else parts.set("", { action: "start", slot: 0, runs: [run] });
}

/** Cancels and signals come first, so that an event never ends the run that it began. */
function planOf(bound: Bound[], event: BoundEvent): Plan {
  const plan: Plan = { parts: new Map(), actions: [] };
  const attempt = ({ workflow }: Target, work: () => void): void => {
    try {
      work();
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      plan.actions.push(skipped(workflow.name, error));
    }
  };
  const starting = new Set<Target>();
  for (const one of bound) {
    const { reach } = one.binding;
    if (reach) attempt(one.target, () => planReach(plan, one, reach, event));
    else starting.add(one.target);
  }
  for (const target of starting) attempt(target, () => planStart(plan, target, event));

  // Even with nothing to do a shard is asked, since newer routing may want the event, or it may be a repeat.
  const isProbe = plan.actions.some(({ action }) => action === "skipped");
  if (plan.parts.size === 0) plan.parts.set("", { action: "start", slot: 0, runs: [], isProbe });
  // Should a later shard find the routing old, all is sent again, so even an event with no identity needs receipts.
  const identity = event.identity ?? (plan.parts.size > 1 ? ["request", event.id] : undefined);
  for (const [name, part] of plan.parts) {
    part.receiptKey = identity && JSON.stringify([...identity, name]);
    if (name === "") part.slot = part.receiptKey ? slotOfKey(part.receiptKey) : Math.floor(Math.random() * SLOT_COUNT);
    if (name === "" && plan.parts.size > 1) (part as StartPart).isPartial = true;
  }
  return plan;
}

interface Call extends Pick<DeliveryRequest, "parts" | "recallKeys" | "sealKey" | "arrival" | "answer"> {
  shard: number;
}

/**
 * One call to each shard that has a part. The last hears what the others did, and so can log it all, and wait for its
 * run. A delivery with an id has a home, the shard of its part without a key, which is asked first whether it is a
 * repeat and told last that it was taken. Where that part is the only one, its own receipt does for the whole.
 */
function callsOf({ parts }: Plan, { identity, arrival, answer }: BoundEvent, slots: Routing["slots"]): Call[] {
  const keyOf = (name: string | null): string => JSON.stringify([...(identity ?? []), name]);
  const home = identity && arrival ? (slots[slotOfKey(keyOf(""))] ?? 0) : undefined;
  const answers = (part: Part): boolean =>
    part.action === "start" && part.runs.some(({ workflowName }) => workflowName === answer?.workflowName);
  const rankOf = ({ shard, parts }: Call): number => (parts.some(answers) ? 2 : Number(shard === home));
  const byShard = Map.groupBy(parts.values(), ({ slot }) => slots[slot] ?? 0);
  const calls = Array.from(byShard, ([shard, parts]): Call => ({ shard, parts })).sort((a, b) => rankOf(a) - rankOf(b));
  Object.assign(calls.at(-1) as Call, { arrival, answer });
  if (home === undefined) return calls;

  if (calls[0]?.shard !== home) calls.unshift({ shard: home, parts: [] });
  if (calls.at(-1)?.shard !== home) calls.push({ shard: home, parts: [] });
  const isSole = parts.size === 1 && parts.has("");
  (calls[0] as Call).recallKeys = isSole ? [keyOf(null)] : [keyOf(null), keyOf("")];
  if (!isSole) (calls.at(-1) as Call).sealKey = keyOf(null);
  return calls;
}

/** Each run gets a copy, which is purged with it. The event's own is first, and is a run's where one would keep it. */
async function storeCopies(
  project: ProjectHandle,
  parts: Part[],
  { text, arrival }: BoundEvent,
): Promise<StoredValue[]> {
  const runs = parts.flatMap((part) => (part.action === "start" ? part.runs : []));
  for (const run of runs) run.input = await storeInput(project, text);
  const copies = runs.flatMap(({ input }) => input ?? []);
  const shared = runs.find(({ debounceKey }) => debounceKey === undefined)?.input ?? (arrival ? undefined : copies[0]);
  return [shared ?? (await storeInput(project, text)), ...copies];
}

/** Call it inside `withRouting`. */
export async function sendEvent(
  project: ProjectHandle,
  bound: Bound[],
  event: BoundEvent,
): Promise<Pick<Delivered, "results" | "alertCount" | "answering">> {
  const { id, onlyCallerId, text } = event;
  const metered = isHoldersCall(event) ? await meteredAs(project, event.caller) : undefined;
  const { slots, version } = project.routing;
  const plan = planOf(bound, event);
  const all = [...plan.parts.values()];
  const unused = new Set(exceedsBytes(text, INLINE_VALUE_MAX_BYTES) ? await storeCopies(project, all, event) : []);
  const [input = text] = unused;

  const sent: Omit<Delivered, keyof InputChanges> = { results: [{ actions: plan.actions }] };
  for (const { shard, ...call } of callsOf(plan, event, slots)) {
    if (sent.isRecalled && !call.arrival) continue;
    const left = sent.isRecalled ? { parts: [], sealKey: undefined } : undefined;
    const request = { id, input, onlyCallerId, metered, earlier: sent.results, ...call, ...left };
    // All is done and logged by the time of a call that only seals, so newer routing is no reason to begin again.
    const knownVersion = call.sealKey && !call.arrival ? undefined : version;
    const { taken, replaced, results, ...rest } = unwrap(await project.shard(shard).deliver(request, knownVersion));
    for (const value of taken) unused.delete(value);
    for (const value of replaced) unused.add(value);
    Object.assign(sent, rest, { results: [...sent.results, ...results] });
    if (sent.isStale) break;
  }
  if (unused.size > 0) await dropInputs(project, [...unused]);
  return sent.isStale ? refuseStale() : sent;
}
