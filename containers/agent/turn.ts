// One attempt, from its arrival to its one `ended` report. Whatever stops it, what was done until then is saved.
import { randomUUID } from "node:crypto";
import { messageOf } from "../../core/errors.ts";
import type { Attempt, RunnerCommand, RunnerReport } from "../../core/protocol/agent.ts";
import { type Ask, type AskResponse, ITEM_TEXT_MAX_CHARACTERS } from "../../core/sessions/items.ts";
import type { Desk, Saved } from "./desk.ts";
import type { Prompt, TurnHost } from "./harness.ts";
import { Items, within } from "./items.ts";

type Bare<Report> = Report extends unknown ? Omit<Report, "attemptId"> : never;
type Ending = Bare<Extract<RunnerReport, { type: "ended" }>>;

export class Turn {
  readonly attemptId: string;
  hasEnded = false;
  readonly #attempt: Attempt;
  readonly #desk: Desk;
  /** Resolves once the session has it. */
  readonly #report: (report: Bare<RunnerReport>) => Promise<void>;
  readonly #items: Items;
  readonly #stop = new AbortController();
  readonly #stopped = new Promise((resolve) => this.#stop.signal.addEventListener("abort", resolve));
  readonly #host = this.#newHost();
  readonly #asks = new Map<string, (response: AskResponse) => void>();
  readonly #messageIds = new Set<string>();
  readonly #steering: { messageId: string; prompt: Prompt }[] = [];
  /** Steering messages get their attachments in order, and after the turn's own. */
  #receiving: Promise<unknown>;
  readonly #begun = Promise.withResolvers<void>();

  constructor(attempt: Attempt, desk: Desk, report: (report: RunnerReport) => Promise<void>) {
    this.attemptId = attempt.attemptId;
    this.#attempt = attempt;
    this.#desk = desk;
    this.#report = (bare) => report({ ...bare, attemptId: attempt.attemptId });
    this.#items = new Items(this.#report, desk.files);
    this.#receiving = this.#begun.promise;
  }

  obey(command: Exclude<RunnerCommand, Attempt>): void {
    if (this.hasEnded) return;
    if (command.type === "interrupt") this.#stop.abort();
    else if (command.type === "respond") this.#asks.get(command.requestId)?.(command.response);
    else if (!this.#messageIds.has(command.messageId)) {
      const { messageId, message } = command;
      this.#messageIds.add(messageId);
      // One that cannot be received is never reported as steered, and so starts a turn, which says what is wrong.
      this.#receiving = this.#receiving
        .then(async () => this.#steering.push({ messageId, prompt: await this.#desk.promptOf(message) }))
        .then(() => this.#host.onSteering?.())
        .catch(console.error);
    }
  }

  async run(): Promise<void> {
    const { grant, from } = this.#attempt;
    this.#desk.relay.grant = grant;
    this.#desk.relay.checkpoint = async (): Promise<void> => {
      const { notice } = await this.#desk.checkpoint(this.#attempt);
      if (notice) this.#notice(notice);
    };
    const ending = await this.#work().catch(
      (error): Ending => ({
        type: "ended",
        ...(this.#stop.signal.aborted ? { status: "interrupted" } : { status: "failed", error: messageOf(error) }),
        savepoint: from,
        changedFiles: [],
      }),
    );
    await this.#items.close();
    this.#desk.relay.grant = undefined;
    this.hasEnded = true;
    void this.#report({ ...ending, error: ending.error && within(ending.error, 8192) });
  }

  async #work(): Promise<Ending> {
    const { agent, message, handOff, turnSha } = this.#attempt;
    if (agent.kind !== "builtin") {
      const { provideProgram } = await import("./programs.ts");
      await provideProgram(agent.kind, (text) => this.#notice(text), this.#stop.signal);
    }
    const { harness, isNew } = await this.#desk.prepare(this.#attempt, this.#stop.signal);
    const prompt = await this.#desk.promptOf(message);
    if (isNew && handOff) prompt.text = `${handOff}\n\n${prompt.text}`;
    this.#begun.resolve();
    void this.#report({ type: "started" });
    const thrown = await harness.turn(prompt, this.#host).then(() => undefined, messageOf);
    const isInterrupted = this.#stop.signal.aborted;

    const { savepoint, failure } = await this.#save();
    const changedFiles = await this.#desk.workspace.changedFiles(turnSha).catch(() => []);
    const error = (isInterrupted ? undefined : thrown) ?? (failure && `The turn's work was not saved. ${failure}`);
    const status = error !== undefined ? "failed" : isInterrupted ? "interrupted" : "completed";
    return { type: "ended", status, error, savepoint, changedFiles };
  }

  #newHost(): TurnHost {
    let hasWarned = false;
    return {
      signal: this.#stop.signal,
      item: (item) => this.#items.put(item),
      text: (itemId, text) => this.#items.append(itemId, text),
      ask: (ask) => this.#ask(ask),
      takeSteering: () =>
        this.#steering.splice(0).map(({ messageId, prompt }) => {
          this.#items.flush();
          void this.#report({ type: "steered", messageId });
          return prompt;
        }),
      save: async () => {
        // The turn's end is near, and saves it.
        if (this.#stop.signal.aborted) return;
        const { savepoint, failure } = await this.#save();
        if (failure && !hasWarned) this.#notice(`The work so far was not saved. ${failure}`);
        hasWarned = failure !== undefined;
        await Promise.race([this.#report({ type: "saved", savepoint }), this.#stopped]);
      },
    };
  }

  async #save(): Promise<Saved> {
    const saved = await this.#desk.save(this.#attempt);
    if (saved.notice) this.#notice(saved.notice);
    return saved;
  }

  #notice(text: string): void {
    this.#items.put({ id: randomUUID(), type: "notice", text });
  }

  async #ask({ text, options, ...ask }: Ask): Promise<AskResponse> {
    const answered = new Promise<AskResponse>((resolve) => this.#asks.set(ask.id, resolve));
    const shown = options?.slice(0, 20).map((option) => within(option, 2000));
    this.#items.flush();
    void this.#report({ type: "asked", ask: { ...ask, text: within(text, ITEM_TEXT_MAX_CHARACTERS), options: shown } });
    await Promise.race([answered, this.#stopped]);
    this.#stop.signal.throwIfAborted();
    return answered;
  }
}
