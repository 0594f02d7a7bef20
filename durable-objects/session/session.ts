// One agent session: its log, the lease on its turn, and those who follow it. It loads, calls the engine, stores and
// sends. Followers hold sockets that let it hibernate.

import { DurableObject } from "cloudflare:workers";
import type { Admission } from "../../core/agents/grant.ts";
import { type Answer, answer, refuse, unwrap } from "../../core/errors.ts";
import { FOLLOWERS_MAX_COUNT } from "../../core/limits.ts";
import type { Page } from "../../core/operations/contract.ts";
import type { Inspection } from "../../core/operations/session-calls.ts";
import { Placement, projectOfObject, refuseUnknownSession } from "../../core/placement.ts";
import type { Requirement } from "../../core/sessions/approvals.ts";
import type { Receipt, SessionCommand } from "../../core/sessions/commands.ts";
import { advance, create, type Inheritance, type Input } from "../../core/sessions/engine/advance.ts";
import { inheritanceOf } from "../../core/sessions/engine/briefing.ts";
import { farewellOf } from "../../core/sessions/engine/child.ts";
import type { Letter } from "../../core/sessions/engine/family.ts";
import type { Delegation } from "../../core/sessions/engine/parent.ts";
import { type Answered, isHeld, type Raise } from "../../core/sessions/engine/raised.ts";
import type { TurnOutcome } from "../../core/sessions/outcome.ts";
import {
  activityOf,
  type ModelUsage,
  type Sender,
  SessionInfo,
  type SessionItem,
  type Subagent,
  type Turn,
} from "../../core/sessions/state.ts";
import type { Env } from "../env.ts";
import { Alarm } from "../runs/alarm.ts";
import { migrate, schemaVersion } from "../shared/migrate.ts";
import { operationsOf } from "../shared/operations.ts";
import { Waiters } from "../shared/waiters.ts";
import { Asking } from "./asking.ts";
import { Chores } from "./chores.ts";
import { Deletion } from "./deletion.ts";
import { type Delivery, takeDelivery, turnOfDelivery } from "./deliveries.ts";
import { Driver } from "./driver.ts";
import { countFile } from "./file-tally.ts";
import { inspect, outcomesOf } from "./inspection.ts";
import { Log, type Taken } from "./log.ts";
import { Outcomes } from "./outcomes.ts";
import { type PageRequest, pageFrom } from "./pages.ts";
import { Receipts } from "./receipts.ts";
import { Relatives, type Watched } from "./relatives.ts";
import { SCHEMA } from "./schema.ts";
import { Watches } from "./watches.ts";

/** While anything is under way, the alarm is at most this far off. */
const WATCH_MS = 5000;

export class Session extends DurableObject<Env> {
  readonly #id = String(this.ctx.id.name?.split("/").at(-1));
  readonly #placement = new Placement(this.env, projectOfObject(this.ctx.id));
  readonly #alarm = new Alarm(this.ctx.storage);
  readonly #receipts = new Receipts(this.ctx.storage.sql);
  readonly #waiters = new Waiters();
  readonly #deletion = new Deletion(this.ctx, this.#placement);
  readonly #log: Log;
  readonly #driver: Driver;
  readonly #chores: Chores;
  readonly #watches: Watches;
  readonly #relatives: Relatives;
  readonly #asking: Asking;
  readonly #outcomes: Outcomes;

  constructor(ctx: DurableObjectState, env: Env) {
    super(ctx, env);
    // Anyone in the project can ask for a session that does not exist, and that must store nothing.
    if (schemaVersion(ctx.storage) > 0) migrate(ctx.storage, SCHEMA);
    this.#log = new Log(ctx.storage);
    this.#asking = new Asking(this.#log, (input) => this.#apply([input]));
    this.#outcomes = new Outcomes(this.#log, ctx.storage.kv);
    const parts = { log: this.#log, kv: ctx.storage.kv, placement: this.#placement };
    const { projectId } = this.#placement;
    this.#watches = new Watches(this.#log, parts.kv, (signal) => operationsOf(ctx).signalRun(projectId, signal));
    this.#chores = new Chores({
      ...parts,
      outcomes: this.#outcomes,
      moveBranch: (move) => operationsOf(ctx).moveBranch(projectId, move),
      moved: (sha) => this.#apply([{ type: "branch_moved", sha }]),
    });
    this.#relatives = new Relatives({
      ...parts,
      receipts: this.#receipts,
      apply: (inputs, more) => this.#apply(inputs, more),
    });
    this.#driver = new Driver({
      ...parts,
      sessionId: this.#id,
      chores: this.#chores,
      apply: (inputs, more) => this.#apply(inputs, more),
      prepare: (request) => operationsOf(ctx).prepareTurn(projectId, request),
    });
    void ctx.blockConcurrencyWhile(() => this.#alarm.load()).then(() => this.#log.exists && this.#carryOn());
  }

  /** Creating it again changes nothing. */
  create(info: SessionInfo, inheritance: Inheritance): Promise<Answer<SessionInfo>> {
    return answer(async () => {
      await this.#deletion.finish();
      if (!this.#log.exists) {
        migrate(this.ctx.storage, SCHEMA);
        // An alarm of an earlier session with this id went with its storage.
        this.#alarm.fired();
        this.#log.commit(() => this.#log.add(create(info, inheritance, this.#log)));
        this.#carryOn();
      }
      await this.#chores.finish();
      return SessionInfo.parse(this.#log.state);
    });
  }

  /** For a session that exists it throws, and the next call finishes. False if it stays, since it is not archived. */
  async delete(onlyIfArchived: boolean): Promise<boolean> {
    if (this.#log.exists) {
      const { state } = this.#log;
      if (onlyIfArchived && !state.isArchived) return false;
      const subagents = { ids: state.subagents.map(({ id }) => id), onlyIfArchived };
      const parent = state.parentId ? { id: state.parentId, farewell: farewellOf(state) } : undefined;
      await this.#watches.abandon();
      await this.#deletion.begin({ ...state.workspace, sessionId: this.#id, subagents, parent }, () =>
        this.#log.disown(),
      );
    }
    await this.#deletion.finish();
    return true;
  }

  info(): Promise<Answer<SessionInfo>> {
    return this.#answer(() => SessionInfo.parse(this.#log.state));
  }

  /** Its state as JSON, once no turn is working or the time is up. */
  snapshot(waitMs: number): Promise<Answer<string>> {
    return this.#answer(async () => {
      if (waitMs > 0 && activityOf(this.#log.state) === "working") await this.#waiters.wait(waitMs);
      return JSON.stringify(this.#log.state);
    });
  }

  turn(turnId: string): Promise<Answer<Turn>> {
    return this.#answer(() => this.#log.turn(turnId) ?? refuse("not_found", "This session has no such turn."));
  }

  turns({ below, limit }: PageRequest): Promise<Answer<Page<Turn>>> {
    return this.#answer(() => pageFrom(this.#log.turns.backwards(below), limit));
  }

  items({ below, limit }: PageRequest): Promise<Answer<Page<SessionItem>>> {
    return this.#answer(() => pageFrom(this.#log.items.backwards(below), limit));
  }

  /** A JSON array, which may begin with events up to `after`. It is empty when there are no later ones. */
  eventsAfter(after: number): Promise<Answer<string>> {
    return this.#answer(() => {
      const { sequence } = this.#log.state;
      if (after > sequence) refuse("invalid_request", `after is past this session's last event, ${sequence}.`);
      return this.#log.pageAfter(after);
    });
  }

  inheritance(turnId: string | undefined): Promise<Answer<Inheritance>> {
    return this.#answer(() => inheritanceOf(this.#log, this.#log, turnId));
  }

  receipt(commandId: string, command: SessionCommand, sender: Sender): Promise<Answer<Receipt | undefined>> {
    return this.#answer(() => this.#receipts.find<Receipt>([sender.id, commandId], command));
  }

  command(commandId: string, command: SessionCommand, sender: Sender, forkId?: string): Promise<Answer<Receipt>> {
    return this.#answer(async () => {
      const key = [sender.id, commandId];
      const log = this.#log;
      let receipt = this.#receipts.find<Receipt>(key, command);
      if (!receipt) {
        const next = advance(log, log, { type: "command", command, sender }, Date.now());
        receipt = { commandId, sequence: next.state.sequence, turnId: next.turnId, sessionId: forkId };
        this.#commit(() => {
          log.add(next);
          this.#receipts.add(key, command, receipt);
        });
      }
      await this.#chores.finish();
      return receipt;
    });
  }

  hasDelivery(id: string): Promise<Answer<boolean>> {
    return this.#answer(() => turnOfDelivery(this.#receipts, id) !== undefined);
  }

  /** Gives the turn. */
  deliver(delivery: Delivery): Promise<Answer<string>> {
    return this.#answer(() => {
      let turnId = "";
      this.#commit(() => {
        turnId = takeDelivery(this.#log, this.#receipts, this.#watches, delivery);
      });
      return turnId;
    });
  }

  inspect(turnId: string | undefined, waitMs: number): Promise<Answer<Inspection>> {
    return this.#answer(() => inspect(this.#log, turnId, waitMs > 0 ? () => this.snapshot(waitMs) : undefined));
  }

  outcomes({ below, limit }: PageRequest): Promise<Answer<Page<TurnOutcome>>> {
    return this.#answer(() => pageFrom(outcomesOf(this.#log, below), limit));
  }

  usage(): Promise<Answer<ModelUsage>> {
    return this.#answer(() => this.#log.state.usage);
  }

  submitResult(attemptId: string, json: string): Promise<Answer<void>> {
    return this.#answer(() => this.#apply([{ type: "result", attemptId, result: JSON.parse(json) }]));
  }

  /** From its parent or a subagent. */
  receive(letter: Letter): Promise<Answer<void>> {
    if (letter.content.type !== "start") return this.#answer(() => this.#apply([{ type: "letter", letter }]));
    const { info } = letter.content;
    const position = { sha: info.baseSha, conversation: null };
    return answer(async () => void unwrap(await this.create(info, { position, items: [] })));
  }

  delegate(attemptId: string, key: string, delegation: Delegation): Promise<Answer<Subagent>> {
    return this.#answer(() => this.#relatives.delegate(attemptId, key, delegation));
  }

  enrol(subagentId: string): Promise<Answer<void>> {
    return this.#answer(() => this.#relatives.enrol(subagentId));
  }

  /** The commit that it began from, and its last checkpoint. */
  span(): Promise<Answer<Turn["checkpoint"]>> {
    return this.#answer(() => ({ before: this.#log.state.baseSha, after: this.#log.work.position.sha }));
  }

  subagents(): Promise<Answer<Subagent[]>> {
    return this.#answer(() => this.#log.state.subagents);
  }

  watchSubagents(attemptId: string, names: string[] | undefined, waitMs: number): Promise<Answer<Watched>> {
    return this.#answer(() => this.#relatives.watch(attemptId, names, waitMs));
  }

  /** Undefined unless it is the grant of the live attempt. */
  admit(grant: string): Admission | undefined {
    return this.#log.exists ? this.#driver.admit(grant) : undefined;
  }

  ask(attemptId: string, raise: Raise): Promise<Answer<string | undefined>> {
    return this.#answer(() => this.#asking.ask(attemptId, raise));
  }

  withdraw(attemptId: string, digest: string, answered?: Answered): Promise<Answer<void>> {
    return this.#answer(() => this.#apply([{ type: "withdrawn", attemptId, digest, answered }]));
  }

  checkAtWork(attemptId: string): Promise<Answer<void>> {
    return this.#answer(() => this.#asking.checkAtWork(attemptId));
  }

  isHeld(callDigest: string): boolean {
    return isHeld(this.#log, callDigest);
  }

  needsOfApproval(requestId: string): Promise<Answer<Requirement[] | undefined>> {
    return this.#answer(() => this.#asking.needsOf(requestId));
  }

  /** As JSON. */
  pendingRequest(requestId: string): string | undefined {
    const request = this.#log.exists && this.#log.state.requests.find(({ id }) => id === requestId);
    return request && request.status === "pending" ? JSON.stringify(request) : undefined;
  }

  countFile(bytes: number): Promise<Answer<void>> {
    return this.#answer(() => countFile(this.ctx.storage.kv, bytes));
  }

  /** Of one model call, which counts once however often it is told. Its attempt may have ended. */
  recordUsage(turnId: string, callId: string, usage: ModelUsage): void {
    if (!this.#log.exists || this.#receipts.find([callId], null)) return;
    this.#apply([{ type: "used", turnId, usage }], { write: () => this.#receipts.add([callId], null, true) });
  }

  /** The turn saves its work and waits. `reason` is shown in the session. */
  waitAtCap(attemptId: string, reason: string): void {
    if (this.#log.exists) this.#apply([{ type: "capped", attemptId, reason }]);
  }

  /** A turn that waits at a cap tries again. */
  capRaised(): void {
    if (this.#log.exists) this.#apply([{ type: "cap_raised" }]);
  }

  /** A socket on which each commit's events come, as a JSON array. */
  override fetch(): Response {
    if (this.ctx.getWebSockets().length >= FOLLOWERS_MAX_COUNT) return new Response(null, { status: 429 });
    const { 0: webSocket, 1: own } = new WebSocketPair();
    this.ctx.acceptWebSocket(own);
    return new Response(null, { status: 101, webSocket });
  }

  override webSocketClose(socket: WebSocket): void {
    socket.close(1000);
  }

  override async alarm(): Promise<void> {
    this.#alarm.fired();
    if (!this.#log.exists) return this.#deletion.finish();
    this.#carryOn();
    this.#driver.watch(Date.now());
  }

  #answer<Value>(work: () => Value | Promise<Value>): Promise<Answer<Value>> {
    return answer(() => (this.#log.exists ? work() : refuseUnknownSession(this.#id)));
  }

  #apply(inputs: Input[], { taken, write }: { taken?: Taken; write?: () => void } = {}): void {
    const log = this.#log;
    this.#commit(() => {
      for (const input of inputs) log.add(advance(log, log, input, Date.now()));
      write?.();
    }, taken);
  }

  /** The output gate holds what is sent here until the commit is durable. */
  #commit(write: () => void, taken?: Taken): void {
    const rows = this.#log.commit(() => this.#outcomes.noteDuring(write), taken);
    for (const socket of rows.length > 0 ? this.ctx.getWebSockets() : []) {
      if (socket.readyState === WebSocket.OPEN) for (const row of rows) socket.send(row);
    }
    this.#asking.wake();
    if (activityOf(this.#log.state) !== "working") this.#waiters.wakeAll();
    this.#carryOn();
  }

  #carryOn(): void {
    if (this.#log.work.active?.attempt || this.#chores.areDue || this.#watches.areDue || this.#relatives.areDue)
      this.#alarm.ringBy(Date.now() + WATCH_MS, Date.now());
    this.#driver.drive();
    this.#relatives.carryOn();
    void this.#chores.finishSoon();
    this.#watches.sendDue();
  }
}
