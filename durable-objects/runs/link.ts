// The shard's end of the link. It is open while there is work, and closed when idle so that the shard can hibernate.
import { invariant, messageOf, Refusal } from "../../core/errors.ts";
import type { CallReply } from "../../core/protocol/calls.ts";
import { type LeaseId, leavesOutput, type ShardFrame } from "../../core/protocol/link.ts";
import type { Need, Report } from "../../core/protocol/reports.ts";
import { parseFrame } from "./frames.ts";
import type { Transfers } from "./transfers.ts";

const GREETING_TIMEOUT_MS = 10_000;
const CALL_RETRY_MS = 1000;
const RECONNECT_MIN_MS = 50;
const RECONNECT_MAX_MS = 10_000;

/** With no job to carry it, an acknowledgement waits this long for one. */
const ACKNOWLEDGE_DELAY_MS = 100;

/** Workers keep at most six connections waiting at once, and the rest of the shard needs some. */
const TRANSFERS_AT_ONCE = 3;

/** Cloudflare ends a container whose object has been idle for hours, and a socket that passed through may not count. */
const KEEP_AWAKE_MS = 3_600_000;

export interface LinkOwner {
  name: string;
  call(path: string, init?: RequestInit): Promise<Response>;
  hasWork(): boolean;
  projectVersion(): number;
  /** Each resolves once its changes are committed. `onReady` must be called inside that commit. */
  greet(leases: LeaseId[], onReady: () => void): Promise<void>;
  record(reports: Report[], bytes: number): Promise<void>;
  /** Undefined for a call that its commit has answered, or whose lease is gone. */
  reply(report: Report & { type: "called" }): Promise<CallReply> | undefined;
}

interface Connection {
  socket: WebSocket;
  /** Leases are given only after the daemon has said which ones it holds. */
  isReady: boolean;
  recorded: number;
  acknowledged: number;
  /** When the Sandbox object last had a request for it. */
  calledAtMs: number;
  /** Set while an output is being fetched, so that later reports wait behind it. */
  backlog?: Promise<void>;
}

export class Link {
  readonly #owner: LinkOwner;
  readonly #transfers: Transfers;
  #connection: Connection | undefined;
  #isConnecting = false;
  #isAcknowledging = false;
  #failures = 0;

  constructor(owner: LinkOwner, transfers: Transfers) {
    this.#owner = owner;
    this.#transfers = transfers;
  }

  get isOpen(): boolean {
    return this.#connection !== undefined;
  }

  get isReady(): boolean {
    return this.#connection?.isReady ?? false;
  }

  connectIfNeeded(): void {
    if (this.#connection || this.#isConnecting || !this.#owner.hasWork()) return;
    this.#isConnecting = true;
    const delayMs = this.#failures && Math.min(RECONNECT_MIN_MS * 2 ** this.#failures, RECONNECT_MAX_MS);
    setTimeout(() => this.#connect(), delayMs);
  }

  /** What cannot be sent now is settled by the next greeting. */
  send(commands: ShardFrame["commands"]): void {
    const connection = this.#connection;
    if (!connection || (commands.length === 0 && connection.recorded === connection.acknowledged)) return;
    connection.acknowledged = connection.recorded;
    const frame: ShardFrame = {
      acknowledged: connection.recorded,
      projectVersion: this.#owner.projectVersion(),
      commands,
    };
    try {
      connection.socket.send(JSON.stringify(frame));
    } catch (error) {
      this.#drop(connection, error);
    }
  }

  /** For the shard's alarm. */
  watch(nowMs: number): void {
    const connection = this.#connection;
    if (!connection) return;
    const quietMs = nowMs - connection.calledAtMs;
    if (!connection.isReady && quietMs > GREETING_TIMEOUT_MS) this.#drop(connection, "its daemon sent no greeting");
    if (quietMs < KEEP_AWAKE_MS) return;
    connection.calledAtMs = nowMs;
    this.#owner.call("/health").catch((error) => this.#drop(connection, error));
  }

  close(): void {
    if (this.#connection) this.#drop(this.#connection);
  }

  async #connect(): Promise<void> {
    try {
      const { webSocket: socket } = await this.#owner.call(`/links/${this.#owner.name}`, {
        headers: { upgrade: "websocket" },
      });
      invariant(socket, "the sandbox did not open a WebSocket");
      const connection: Connection = { socket, isReady: false, recorded: 0, acknowledged: 0, calledAtMs: Date.now() };
      socket.accept();
      socket.addEventListener("message", ({ data }) => {
        this.#receive(connection, String(data)).catch((error) => this.#drop(connection, error));
      });
      socket.addEventListener("close", () => this.#drop(connection));
      socket.addEventListener("error", () => this.#drop(connection));
      this.#connection = connection;
    } catch (error) {
      this.#fail(error);
    }
    this.#isConnecting = false;
    this.connectIfNeeded();
  }

  async #receive(connection: Connection, text: string): Promise<void> {
    if (connection !== this.#connection) return;
    const frame = parseFrame(text);
    if (frame.type === "needs") return this.#supply(frame.needs);
    if (frame.type === "hello") {
      return this.#owner.greet(frame.leases, () => {
        connection.isReady = true;
      });
    }
    const { reports, through } = frame;
    if (connection.backlog || reports.some(leavesOutput)) await this.#collectOutputs(connection, reports);
    await this.#owner.record(reports, text.length);
    connection.recorded = through;
    this.#failures = 0;
    this.#acknowledgeSoon();
    for (const report of reports) if (report.type === "called") this.#answer(connection, report);
  }

  #answer(connection: Connection, report: Report & { type: "called" }): void {
    const { runId, epoch, callId } = report;
    this.#owner.reply(report)?.then(
      (reply) => this.send([{ type: "reply", runId, epoch, callId, reply }]),
      // Only this call waits, where dropping the link would hold up every run.
      () => setTimeout(() => connection === this.#connection && this.#answer(connection, report), CALL_RETRY_MS),
    );
  }

  async #collectOutputs(connection: Connection, reports: Report[]): Promise<void> {
    const earlier = connection.backlog;
    const collecting = (async () => {
      await earlier;
      for (const report of reports.filter(leavesOutput)) {
        report.outcome = await this.#transfers.collect(report, report.outcome);
      }
    })();
    connection.backlog = collecting;
    await collecting;
    if (connection.backlog === collecting) connection.backlog = undefined;
  }

  async #supply(needs: Need[]): Promise<void> {
    const remaining = needs.values();
    const supplyInTurn = async (): Promise<void> => {
      for (const need of remaining) {
        const secrets = await this.#transfers.supply(need).catch((error) => this.#failWithout(need, error));
        if (secrets) this.send([secrets]);
      }
    };
    await Promise.all(Array.from({ length: TRANSFERS_AT_ONCE }, supplyInTurn));
  }

  /** What is gone from storage will not come with another try. */
  async #failWithout(need: Need, error: unknown): Promise<never> {
    if (error instanceof Refusal) {
      const outcome = { type: "failed", error: { name: "StorageError", message: error.message }, fatal: true } as const;
      const reports = this.#transfers
        .waitingFor(need)
        .map(({ runId, epoch }): Report => ({ type: "ended", runId, epoch, outcome }));
      await this.#owner.record(reports, 0);
    }
    throw error;
  }

  #acknowledgeSoon(): void {
    if (this.#isAcknowledging) return;
    this.#isAcknowledging = true;
    setTimeout(() => {
      this.#isAcknowledging = false;
      this.send([]);
    }, ACKNOWLEDGE_DELAY_MS);
  }

  /** The daemon says everything again on the next connection, so this is the answer to any failure. */
  #drop(connection: Connection, error?: unknown): void {
    if (connection !== this.#connection) return;
    this.#connection = undefined;
    if (error) this.#fail(error);
    connection.socket.close(1000);
    this.connectIfNeeded();
  }

  #fail(error: unknown): void {
    this.#failures++;
    console.error(`Runs wait for their sandbox: ${messageOf(error)}`);
  }
}
