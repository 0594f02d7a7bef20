// The shard's end of the link. It is open while there is work, and closed when idle so that the shard can hibernate.
import { z } from "zod";
import { invariant, messageOf } from "../../core/errors.ts";
import { type LeaseId, leavesOutput, type ShardFrame } from "../../core/protocol/link.ts";
import { DaemonFrame, type Need, type Report } from "../../core/protocol/reports.ts";
import type { Transfers } from "./transfers.ts";

/** Workers may generate code only while they start. */
const CompiledFrame = z.compile(DaemonFrame);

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

  keepSandboxAwake(nowMs: number): void {
    const connection = this.#connection;
    if (!connection || nowMs - connection.calledAtMs < KEEP_AWAKE_MS) return;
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
    const frame = CompiledFrame.parse(JSON.parse(text));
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
        const secrets = await this.#transfers.supply(need);
        if (secrets) this.send([secrets]);
      }
    };
    await Promise.all(Array.from({ length: TRANSFERS_AT_ONCE }, supplyInTurn));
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
