import { WorkerEntrypoint } from "cloudflare:workers";
import type { Caller } from "../core/caller.ts";
import { type Answer, answer } from "../core/errors.ts";
import type { PushOutcome, PushRound } from "../core/inbox.ts";
import type { Activation, ActivationResult } from "../core/protocol/activations.ts";
import type { AlertDelivery, RunFailure } from "../core/protocol/alerts.ts";
import type { HostCall, OperationsEntrypoint } from "../core/protocol/host-calls.ts";
import type { RefMoves, Waiting } from "../core/protocol/ref-moves.ts";
import type { BranchMove, PreparedTurn, TurnRequest, TurnSignal } from "../core/protocol/turns.ts";
import { installTriggerKinds, type TriggerKind } from "../core/triggers/kinds.ts";
import { Alerts } from "../durable-objects/alerts/alerts.ts";
import { Connections } from "../durable-objects/connections/connections.ts";
import type { Env } from "../durable-objects/env.ts";
import { Inbox } from "../durable-objects/inbox/inbox.ts";
import { Models } from "../durable-objects/models/models.ts";
import { Organization } from "../durable-objects/organization/organization.ts";
import { Project } from "../durable-objects/project/project.ts";
import { Repository } from "../durable-objects/repository/repository.ts";
import { Runs } from "../durable-objects/runs/runs.ts";
import { answerEgress } from "../durable-objects/sandbox/agent-network.ts";
import { Sandbox } from "../durable-objects/sandbox/sandbox.ts";
import { Session } from "../durable-objects/session/session.ts";
import { type AgentSeeds, installSeeds } from "./agents/seeds.ts";
import { sendAlert } from "./alerts/send.ts";
import { createApp } from "./http/app.ts";
import type { App } from "./http/route.ts";
import { answerHostCall } from "./operations/host-calls.ts";
import { sendPushes } from "./push/send.ts";
import { runDueSync } from "./remotes/due-sync.ts";
import { sweepOnSchedule } from "./retention/sweep.ts";
import { signalRun } from "./sessions/calls.ts";
import { moveBranch, prepareTurn } from "./sessions/prepare.ts";
import { firePushTriggers } from "./triggers/push.ts";
import { fireRunFailedTriggers } from "./triggers/run-failed.ts";
import { fireSchedules } from "./triggers/schedule.ts";

export { defineTriggerKind, hole, type TriggerKind } from "../core/triggers/kinds.ts";
export { DEFAULT_SEEDS } from "./agents/seeds.ts";

class Operations extends WorkerEntrypoint<Env> implements OperationsEntrypoint {
  call(call: HostCall): Promise<Answer<string>> {
    return answerHostCall(this.env, call);
  }

  refsMoved(projectId: string, moves: RefMoves[], blocked: Waiting): Promise<Waiting[]> {
    return firePushTriggers(this.env, projectId, moves, blocked);
  }

  runsFailed(projectId: string, failures: RunFailure[]): Promise<void> {
    return fireRunFailedTriggers(this.env, projectId, failures);
  }

  sendAlert(projectId: string, delivery: AlertDelivery): Promise<Answer<void>> {
    return sendAlert(this.env, projectId, delivery);
  }

  sendPushes(projectId: string, round: PushRound): Promise<PushOutcome> {
    return sendPushes(this.env, projectId, round);
  }

  schedulesAreDue(projectId: string, due: Activation[]): Promise<ActivationResult[]> {
    return fireSchedules(this.env, projectId, due);
  }

  prepareTurn(projectId: string, request: TurnRequest): Promise<Answer<PreparedTurn>> {
    return answer(() => prepareTurn(this.env, projectId, request));
  }

  moveBranch(projectId: string, move: BranchMove): Promise<Answer<void>> {
    return answer(() => moveBranch(this.env, projectId, move));
  }

  signalRun(projectId: string, signal: TurnSignal): Promise<Answer<void>> {
    return answer(() => signalRun(this.env, projectId, signal));
  }

  syncIsDue(projectId: string, linker: Caller): Promise<Answer<void>> {
    return runDueSync(this.env, projectId, linker);
  }
}

export interface Foldwork {
  app: App;
  /** For the Cron Trigger: purges the runs that are past their retention, and revives alarms that were given up. */
  scheduled: ExportedHandlerScheduledHandler<Env>;
  /** The app as a named entrypoint, which the local stack's socket reaches directly. */
  Edge: new (
    ctx: ExecutionContext,
    env: Env,
  ) => WorkerEntrypoint<Env>;
  /** On Cloudflare, the only way out of an agent's sandbox. It must be exported under this name. */
  Egress: Foldwork["Edge"];
  /** How objects call operations. It must be exported under this name. */
  Operations: typeof Operations;
  Alerts: typeof Alerts;
  Connections: typeof Connections;
  Inbox: typeof Inbox;
  Models: typeof Models;
  Organization: typeof Organization;
  Project: typeof Project;
  Repository: typeof Repository;
  Runs: typeof Runs;
  Sandbox: typeof Sandbox;
  Session: typeof Session;
}

export interface FoldworkOptions {
  /** Events of the operator's own, which every project can bind workflows to. */
  triggerKinds?: readonly TriggerKind[];
  /** What every agent is told, and the skills that it has in every project. */
  agents?: Partial<AgentSeeds>;
}

/** Everything that a Worker must export to be a Foldwork installation. */
export function createFoldwork({ triggerKinds = [], agents = {} }: FoldworkOptions = {}): Foldwork {
  installTriggerKinds(triggerKinds);
  installSeeds(agents);
  const app = createApp();
  class Edge extends WorkerEntrypoint<Env> {
    override fetch(request: Request): Response | Promise<Response> {
      return app.fetch(request, this.env, this.ctx);
    }
  }
  class Egress extends WorkerEntrypoint<Env> {
    override fetch(request: Request): Response | Promise<Response> {
      return answerEgress(request, (allowed) => app.fetch(allowed, this.env, this.ctx));
    }
  }
  return {
    app,
    scheduled: (_controller, env) => sweepOnSchedule(env),
    Edge,
    Egress,
    Operations,
    Alerts,
    Connections,
    Inbox,
    Models,
    Organization,
    Project,
    Repository,
    Runs,
    Sandbox,
    Session,
  };
}
