import type { Caller } from "../../core/caller.ts";
import { keysOfInput } from "../../core/engine/keys.ts";
import type { NewRun } from "../../core/engine/run.ts";
import { cancelByKey, startRuns } from "../../core/engine/starts.ts";
import { checked, durationMsOf } from "../../core/executor/settings.ts";
import { inputText } from "../../core/input-text.ts";
import { VALUE_MAX_BYTES } from "../../core/limits.ts";
import type { ConflictPolicy } from "../../core/manifest.ts";
import { Key, type SignalReceipt } from "../../core/operations/runs.ts";
import type { Duration } from "../workflow/context.ts";
import type { Workflow } from "../workflow/workflow.ts";
import { type Deployment, deploy } from "./deployment.ts";
import { hookGlobals } from "./hooks.ts";
import { Project } from "./project.ts";
import { callerOf, receiptOf, type SignalOptions, signal } from "./requests.ts";
import { TestRun } from "./run.ts";
import type { StandIns } from "./stand-ins.ts";

export interface TestEngineOptions {
  /** By name, with every workflow that they call. */
  workflows: Record<string, Workflow>;
  secrets?: Record<string, string>;
  /** Stand-ins for `host`, `documents` and `connections`, by the name of the call, as in "connections.crm.list". */
  calls?: StandIns;
  /** Where its clock starts. The present by default. */
  now?: Date | string;
  /** How long, in real time, a call waits for a step that is silent. By default, until the step's timeout. */
  patience?: Duration;
}

export interface StartOptions {
  correlationKey?: string;
  onConflict?: ConflictPolicy;
  idempotencyKey?: string;
  caller?: Partial<Caller>;
}

type StartArguments<Input> = undefined extends Input
  ? [input?: Input, options?: StartOptions]
  : [input: Input, options?: StartOptions];

/** Each method resolves once every run has gone as far as it can without more time. */
export class TestEngine {
  readonly #workflows: Record<string, Workflow>;
  readonly #deployment: Deployment;
  readonly #project: Project;
  readonly #handles = new Map<string, TestRun>();

  constructor({ workflows, secrets = {}, calls = {}, now, patience }: TestEngineOptions) {
    const nowMs = now === undefined ? Date.now() : new Date(now).getTime();
    if (Number.isNaN(nowMs)) throw new TypeError(`now must be a Date or ISO text, not ${JSON.stringify(now)}.`);
    const patienceMs = patience === undefined ? Number.POSITIVE_INFINITY : durationMsOf(patience, "patience");
    const secretList = Object.entries(secrets).map(([name, value]) => ({ name, value }));
    this.#workflows = workflows;
    this.#deployment = deploy(workflows);
    this.#project = new Project(this.#deployment, secretList, calls, nowMs, patienceMs);
    hookGlobals();
  }

  get now(): Date {
    return new Date(this.#project.nowMs);
  }

  /** Children too, oldest first. */
  get runs(): TestRun[] {
    return Array.from(this.#project.store.tables.runs.keys(), (runId) => this.#handleOf(runId));
  }

  async start<Input, Output>(
    workflow: Workflow<Input, Output>,
    ...[given, options = {}]: StartArguments<NoInfer<Input>>
  ): Promise<TestRun<Output>> {
    const place = { deploymentId: this.#deployment.plan.id, workflowName: this.#nameOf(workflow) };
    const input = inputText(given, VALUE_MAX_BYTES);
    const correlationKey = checked(Key.optional(), options.correlationKey, "correlationKey");
    const keys = keysOfInput(this.#project.shard.planOf(place), JSON.parse(input), correlationKey);
    const run: NewRun = { ...place, ...keys, source: "api", caller: callerOf(options.caller), input };
    const receipt = receiptOf(["start", place.workflowName], options.idempotencyKey, given);
    const request = { slot: 0, runs: [run], onConflict: options.onConflict, receipt };
    const { runIds } = await this.#project.change((shard, nowMs) => startRuns(shard, request, nowMs));
    return this.#handleOf(runIds[0] as string) as TestRun<Output>;
  }

  async signal(workflow: Workflow, options: SignalOptions): Promise<SignalReceipt> {
    return signal(this.#project, this.#nameOf(workflow), options);
  }

  /** Gives the run that had the key, if any did. */
  async cancelByKey(workflow: Workflow, correlationKey: string, reason?: string): Promise<TestRun | undefined> {
    const name = this.#nameOf(workflow);
    const run = await this.#project.change((shard, nowMs) => cancelByKey(shard, name, correlationKey, reason, nowMs));
    return run && this.#handleOf(run.id);
  }

  /** Moves the clock on. Each timer on the way fires at its own time. */
  async advance(duration: Duration): Promise<void> {
    await this.#project.moveTo(this.#project.nowMs + durationMsOf(duration, "The time to advance"));
  }

  #nameOf(workflow: Workflow): string {
    const name = Object.keys(this.#workflows).find((name) => this.#workflows[name] === workflow);
    if (name === undefined) throw new TypeError("That workflow is not in this engine. Add it to `workflows`.");
    return name;
  }

  #handleOf(runId: string): TestRun {
    const run = this.#handles.get(runId) ?? new TestRun(runId, this.#project, (id) => this.#handleOf(id));
    this.#handles.set(runId, run);
    return run;
  }
}
