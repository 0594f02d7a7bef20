// The sandbox's end of a session's link. It outlives any socket: an attempt goes on, and its reports are kept, while
// there is none. One attempt runs at a time, and a command that comes again changes nothing.

import { randomUUID } from "node:crypto";
import type { WebSocket } from "ws";
import type { RunnerCommand, RunnerFrame, RunnerReport, SessionFrame } from "../../core/protocol/agent.ts";
import { AGENT_PROTOCOL_VERSION } from "../../core/protocol/agent.ts";
import { LatestSocket } from "../daemon/latest-socket.ts";
import { ReportQueue } from "../daemon/report-queue.ts";
import type { Desk } from "./desk.ts";
import { Turn } from "./turn.ts";

export class Runner {
  readonly #id = randomUUID();
  readonly #desk: Desk;
  readonly #awaited = new Map<RunnerReport, () => void>();
  readonly #reports = new ReportQueue<RunnerReport>(
    (text) => this.#socket.send(text),
    (report) => {
      this.#awaited.get(report)?.();
      this.#awaited.delete(report);
    },
  );
  readonly #attemptIds = new Set<string>();
  readonly #socket = new LatestSocket();
  #turn: Turn | undefined;
  #work: Promise<void> = Promise.resolve();

  constructor(desk: Desk) {
    this.#desk = desk;
  }

  get isIdle(): boolean {
    return !this.#socket.isOpen && this.#reports.isEmpty && (this.#turn?.hasEnded ?? true);
  }

  attach(socket: WebSocket): void {
    this.#socket.replace(socket, (text) => {
      const { acknowledged, commands }: SessionFrame = JSON.parse(text);
      this.#reports.acknowledge(acknowledged);
      for (const command of commands) this.#obey(command);
    });
    const hello: RunnerFrame = { type: "hello", version: AGENT_PROTOCOL_VERSION, runnerId: this.#id };
    socket.send(JSON.stringify(hello));
    this.#reports.resend();
  }

  #obey(command: RunnerCommand): void {
    if (command.type !== "attempt") {
      if (command.attemptId === this.#turn?.attemptId) this.#turn.obey(command);
      return;
    }
    if (this.#attemptIds.has(command.attemptId)) return;
    this.#attemptIds.add(command.attemptId);
    this.#turn?.obey({ type: "interrupt", attemptId: this.#turn.attemptId });
    const turn = new Turn(command, this.#desk, (report) => {
      this.#reports.add(report);
      return new Promise((resolve) => this.#awaited.set(report, resolve));
    });
    this.#turn = turn;
    this.#work = this.#work.then(() => turn.run());
  }
}
