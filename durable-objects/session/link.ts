// The session's end of the socket to its runner. It is open while an attempt needs it and a little longer, so that the
// session can hibernate and its sandbox can stop. Nothing here ends an attempt: the runner says all again on the next.
import { invariant, messageOf } from "../../core/errors.ts";
import { AGENT_PROTOCOL_VERSION, type RunnerCommand, type SessionFrame } from "../../core/protocol/agent.ts";
import { type Frame, parseFrame } from "./frames.ts";

const GREETING_TIMEOUT_MS = 10_000;
const RECONNECT_MIN_MS = 50;
const RECONNECT_MAX_MS = 5000;
const IDLE_MS = 10_000;

/** A runner that hangs leaves its socket open. A request also keeps Cloudflare from ending its container as idle. */
const PROBE_MS = 30_000;

export interface LinkOwner {
  open(): Promise<Response>;
  probe(): Promise<unknown>;
  reported(runnerId: string, frame: Frame & { type: "reports" }): void;
  /** It has opened, been greeted, failed or closed. */
  changed(): void;
}

interface Connection {
  socket: WebSocket;
  /** Set by its greeting. */
  runnerId?: string;
  calledAtMs: number;
  /** The keys of the commands that it has carried. */
  sent: Set<string>;
}

export class Link {
  /** Since the last report that was taken, or since it was last needed. */
  failures = 0;
  problem = "";
  readonly #owner: LinkOwner;
  #connection: Connection | undefined;
  #isConnecting = false;
  #idleTimer: ReturnType<typeof setTimeout> | undefined;

  constructor(owner: LinkOwner) {
    this.#owner = owner;
  }

  get runnerId(): string | undefined {
    return this.#connection?.runnerId;
  }

  need(): void {
    clearTimeout(this.#idleTimer);
    this.#idleTimer = undefined;
    if (this.#connection || this.#isConnecting) return;
    this.#isConnecting = true;
    setTimeout(
      () => this.#connect(),
      this.failures && Math.min(RECONNECT_MIN_MS * 2 ** this.failures, RECONNECT_MAX_MS),
    );
  }

  release(): void {
    const connection = this.#connection;
    this.failures = 0;
    if (connection) this.#idleTimer ??= setTimeout(() => this.#drop(connection), IDLE_MS);
  }

  close(): void {
    if (this.#connection) this.#drop(this.#connection);
  }

  /** Each goes once on a socket. */
  tell(commands: Iterable<[key: string, command: () => RunnerCommand]>): void {
    const connection = this.#connection;
    if (!connection) return;
    const fresh = [...commands].filter(([key]) => !connection.sent.has(key));
    for (const [key] of fresh) connection.sent.add(key);
    if (fresh.length > 0) this.#send(connection, { acknowledged: 0, commands: fresh.map(([, command]) => command()) });
  }

  /** For the session's alarm. */
  watch(nowMs: number): void {
    const connection = this.#connection;
    if (!connection) return;
    const quietMs = nowMs - connection.calledAtMs;
    if (!connection.runnerId && quietMs > GREETING_TIMEOUT_MS) this.#drop(connection, "Its runner sent no greeting.");
    if (quietMs < PROBE_MS) return;
    connection.calledAtMs = nowMs;
    this.#owner.probe().catch((error) => this.#drop(connection, error));
  }

  async #connect(): Promise<void> {
    try {
      const { webSocket: socket } = await this.#owner.open();
      invariant(socket, "the sandbox did not open a WebSocket");
      const connection: Connection = { socket, calledAtMs: Date.now(), sent: new Set() };
      socket.accept();
      socket.addEventListener("message", ({ data }) => this.#receive(connection, String(data)));
      for (const end of ["close", "error"] as const)
        socket.addEventListener(end, () => this.#drop(connection, "Its connection closed."));
      this.#connection = connection;
    } catch (error) {
      this.#fail(error);
    }
    this.#isConnecting = false;
    this.#owner.changed();
  }

  #receive(connection: Connection, text: string): void {
    if (connection !== this.#connection) return;
    try {
      const frame = parseFrame(text);
      if (frame.type === "hello") {
        if (frame.version !== AGENT_PROTOCOL_VERSION) throw new Error(`Its runner speaks version ${frame.version}.`);
        connection.runnerId = frame.runnerId;
        this.#owner.changed();
        return;
      }
      invariant(connection.runnerId, "the runner reported before its greeting");
      this.#owner.reported(connection.runnerId, frame);
      this.failures = 0;
      // The output gate holds this until the reports are durable.
      if (connection === this.#connection) this.#send(connection, { acknowledged: frame.through, commands: [] });
    } catch (error) {
      console.error(`A session dropped its link: ${messageOf(error)}`);
      this.#drop(connection, error);
    }
  }

  #send(connection: Connection, frame: SessionFrame): void {
    try {
      connection.socket.send(JSON.stringify(frame));
    } catch (error) {
      this.#drop(connection, error);
    }
  }

  #drop(connection: Connection, error?: unknown): void {
    if (connection !== this.#connection) return;
    this.#connection = undefined;
    clearTimeout(this.#idleTimer);
    this.#idleTimer = undefined;
    if (error) this.#fail(error);
    connection.socket.close(1000);
    this.#owner.changed();
  }

  #fail(error: unknown): void {
    this.failures++;
    this.problem = messageOf(error);
  }
}
