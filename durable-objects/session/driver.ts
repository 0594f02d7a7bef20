// Brings the live attempt to a runner. It acts on what the standing says is missing, never on what just happened, so
// it may be called at any time, and a reset of the object loses nothing.

import { type Admission, newGrant } from "../../core/agents/grant.ts";
import { occupantOf } from "../../core/agents/occupant.ts";
import type { Caller } from "../../core/caller.ts";
import { type Answer, invariant, messageOf, Refusal, unwrap } from "../../core/errors.ts";
import { sha256Hex } from "../../core/ids.ts";
import type { Placement } from "../../core/placement.ts";
import type { Attempt } from "../../core/protocol/agent.ts";
import type { PreparedTurn, TurnRequest } from "../../core/protocol/turns.ts";
import type { Input } from "../../core/sessions/engine/advance.ts";
import { briefingOf, laterCommands } from "../../core/sessions/engine/briefing.ts";
import type { ActiveTurn, LiveAttempt } from "../../core/sessions/engine/change.ts";
import { keyOfFile, markOfAttempt } from "../../core/sessions/files.ts";
import type { SendingRun, Turn } from "../../core/sessions/state.ts";
import type { Env } from "../env.ts";
import { callDaemon } from "../sandbox/call.ts";
import type { Chores } from "./chores.ts";
import { Link } from "./link.ts";
import type { Log, Taken } from "./log.ts";

/** An attempt is lost once its runner has been out of reach for this long. */
const LEASE_MS = 90_000;

/** A turn fails when its sandbox has not started after this many tries. */
const START_MAX_TRIES = 5;

/** A turn waits this long to begin, for its place among the project's, or for an object or the directory to come back. */
const PREPARE_MAX_MS = 15 * 60_000;
const PREPARE_RETRY_MS = 1000;

export interface DriverOwner {
  sessionId: string;
  log: Log;
  chores: Chores;
  kv: SyncKvStorage;
  placement: Placement<Env>;
  /** `write` is part of the same commit. */
  apply(inputs: Input[], more?: { taken?: Taken; write?: () => void }): void;
  prepare(request: TurnRequest): Promise<Answer<PreparedTurn>>;
}

/** Kept until the next attempt's replaces it, since a runner may need it again. */
interface Prepared {
  command: Attempt;
  caller: Caller;
  run?: SendingRun;
}

export class Driver {
  readonly #owner: DriverOwner;
  readonly #link: Link;
  #prepared: Prepared | undefined;
  #discarding: Promise<void> | undefined;
  #preparingId: string | undefined;
  /** Not stored: a reset of the object is no sign that the sandbox has gone. */
  #reachedAtMs = Date.now();

  constructor(owner: DriverOwner) {
    const { sessionId } = owner;
    this.#owner = owner;
    const call = (path: string, init?: RequestInit): Promise<Response> =>
      callDaemon(owner.placement.sandboxOfSession(sessionId), path, init);
    this.#link = new Link({
      open: () => call(`/sessions/${sessionId}`, { headers: { upgrade: "websocket" } }),
      probe: () => call("/health"),
      reported: (runnerId, { through, reports }) => this.#take(runnerId, through, reports),
      changed: () => this.drive(),
    });
  }

  admit(grant: string): Admission | undefined {
    const { log } = this.#owner;
    const { active } = log.work;
    if (!active?.attempt?.runnerId) return undefined;
    const { command, caller } = this.#preparedOf(active.attempt);
    // Hashes, so that the time that this takes says nothing of the grant.
    if (sha256Hex(grant) !== sha256Hex(command.grant)) return undefined;
    const { id: sessionId, branch, workspace } = log.state;
    const { instructions: _, ...agent } = command.agent;
    const { attemptId } = command;
    const { sentBy } = log.turn(active.id) as Turn;
    return {
      sessionId,
      rootSessionId: log.state.rootId,
      depth: log.state.ancestors.length,
      turnId: active.id,
      attemptId,
      branch,
      workspace: { ...workspace, sessionId },
      caller,
      sentBy,
      agent,
    };
  }

  drive(): void {
    const { log, apply } = this.#owner;
    const link = this.#link;
    const { active } = log.work;
    const attempt = active?.attempt;
    if (!attempt?.agent) {
      link.release();
      if (active && attempt) void this.#prepare(active, attempt);
      return;
    }
    const { id: attemptId } = attempt;
    const { runnerId } = link;
    if (runnerId) this.#reachedAtMs = Date.now();
    if (!attempt.runnerId && link.failures >= START_MAX_TRIES) {
      apply([{ type: "refused", attemptId, reason: `The agent's sandbox did not start. ${link.problem}` }]);
      return;
    }
    link.need();
    if (!runnerId) return;
    if (!attempt.runnerId) apply([{ type: "dispatched", attemptId, runnerId }]);
    else if (attempt.runnerId !== runnerId) apply([{ type: "lost", attemptId, reason: "It stopped." }]);
    else link.tell([[attemptId, () => this.#preparedOf(attempt).command], ...laterCommands(log, log)]);
  }

  /** For the session's alarm. */
  watch(nowMs: number): void {
    this.#link.watch(nowMs);
    const attempt = this.#owner.log.work.active?.attempt;
    if (!attempt) return;
    const attemptId = attempt.id;
    const isOutOfReach = attempt.runnerId && !this.#link.runnerId && nowMs - this.#reachedAtMs > LEASE_MS;
    const reason = `It could not be reached for ${LEASE_MS / 1000} seconds. ${this.#link.problem}`;
    this.#owner.apply([isOutOfReach ? { type: "lost", attemptId, reason } : { type: "tick", attemptId }]);
    if (attempt.runnerId && this.#owner.log.work.active?.attempt?.id !== attemptId) this.#discardSandbox();
  }

  /** Its attempt was ended without its word, and it may still be running commands, or be stuck. */
  #discardSandbox(): void {
    this.#stopSandbox().catch((error) => console.error(`A session's sandbox was not stopped: ${messageOf(error)}`));
  }

  #stopSandbox(): Promise<void> {
    const { placement, sessionId } = this.#owner;
    this.#link.close();
    const stopping = placement
      .sandboxOfSession(sessionId)
      .stop()
      // A socket may have been opening meanwhile.
      .then(() => this.#link.close());
    this.#discarding = stopping.catch(() => {});
    return stopping;
  }

  /** An attempt is kept only once the sandbox is its occupant's, so the last one says whose it is. */
  #hasOtherOccupant({ caller, agent, run }: PreparedTurn): boolean {
    const last = this.#prepared ?? this.#owner.kv.get<Prepared>("attempt");
    return (
      last !== undefined && occupantOf(last.caller, last.command.agent, last.run) !== occupantOf(caller, agent, run)
    );
  }

  #take(runnerId: string, through: number, reports: Input[]): void {
    const { log, apply } = this.#owner;
    const freshCount = through - (log.taken?.runnerId === runnerId ? log.taken.through : 0);
    if (freshCount <= 0) return;
    const attemptId = log.work.active?.attempt?.id;
    const replaceable = this.#replaceableSave();
    apply(reports.slice(-freshCount), { taken: { runnerId, through } });
    if (replaceable && replaceable !== log.work.position.conversation?.file) {
      // The output gate holds this until the later save is durable.
      const { placement } = this.#owner;
      placement
        .bucket()
        .delete(keyOfFile(placement, log.state.workspace, replaceable))
        .catch(console.error);
    }
    const isCutOff =
      attemptId && log.work.active?.attempt?.id !== attemptId && !reports.some(({ type }) => type === "ended");
    if (isCutOff) this.#discardSandbox();
  }

  /** One from the middle of the live attempt. No turn or fork starts from it once there is a later one. */
  #replaceableSave(): string | undefined {
    const { active, position } = this.#owner.log.work;
    const file = position.conversation?.file;
    const isOwn =
      active?.attempt?.runnerId && file?.includes(markOfAttempt(this.#preparedOf(active.attempt).command.grant));
    return isOwn ? file : undefined;
  }

  #preparedOf({ id }: LiveAttempt): Prepared {
    this.#prepared ??= this.#owner.kv.get<Prepared>("attempt");
    invariant(this.#prepared?.command.attemptId === id, "the live attempt was not prepared");
    return this.#prepared;
  }

  async #prepare(active: ActiveTurn, { id: attemptId, beganAtMs }: LiveAttempt): Promise<void> {
    if (this.#preparingId === attemptId) return;
    this.#preparingId = attemptId;
    const { log, apply, prepare } = this.#owner;
    const isLive = (): boolean => log.work.active?.attempt?.id === attemptId;
    // From a timer, which begins a new chain of calls.
    for (await scheduler.wait(0); isLive(); await scheduler.wait(PREPARE_RETRY_MS)) {
      try {
        const { agent, model, effort, workspace, rootId, ancestors, isReadOnly } = log.state;
        const { sentBy, resultSchema } = log.turn(active.id) ?? {};
        invariant(sentBy, "the active turn is not in the log");
        const prepared = unwrap(
          await prepare({ agent, model, effort, workspace, rootId, ancestors, isReadOnly, sentBy }),
        );
        await this.#makeReady();
        if (isLive() && this.#hasOtherOccupant(prepared)) await this.#stopSandbox();
        if (isLive()) this.#keep(attemptId, { ...prepared, agent: { ...prepared.agent, resultSchema } });
        return;
      } catch (error) {
        if (!(error instanceof Refusal)) console.error(`A turn could not begin: ${messageOf(error)}`);
        const mayPass = !(error instanceof Refusal) || ["unavailable", "over_limit"].includes(error.code);
        if (mayPass && Date.now() - beganAtMs < PREPARE_MAX_MS) continue;
        const reason =
          error instanceof Refusal ? error.message : "The server could not begin the turn. Its log says why.";
        apply([{ type: "refused", attemptId, reason }]);
      }
    }
  }

  /** A session that still has its sandbox need not ask for a place. */
  async #makeReady(): Promise<void> {
    const { log, chores, placement, sessionId } = this.#owner;
    const isWarm = this.#link.runnerId !== undefined;
    await this.#discarding;
    if (!isWarm || log.work.branchMover) await chores.finish();
    if (!isWarm) unwrap(await placement.project().admitSession(sessionId));
  }

  #keep(attemptId: string, { agent, caller, run }: PreparedTurn): void {
    const { log, kv, placement, apply } = this.#owner;
    const write = (): void => {
      const { id, branch } = log.state;
      const grant = newGrant(placement.projectId, id);
      const command: Attempt = { type: "attempt", attemptId, grant, agent, branch, ...briefingOf(log, log) };
      this.#prepared = { command, caller, run };
      kv.put("attempt", this.#prepared);
    };
    this.#link.failures = 0;
    apply([{ type: "prepared", attemptId, agent: { slug: agent.slug, kind: agent.kind } }], { write });
  }
}
