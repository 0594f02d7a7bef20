// One session, from a terminal or a script. Its state is the fold of its events, so a cut stream loses nothing.
import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { Refusal, refuse } from "../../core/errors.ts";
import type { Receipt, SessionCommand } from "../../core/sessions/commands.ts";
import { foldSession } from "../../core/sessions/fold.ts";
import type { AskResponse } from "../../core/sessions/items.ts";
import {
  activityOf,
  familyActivityOf,
  isOpen,
  type SessionEvent,
  type SessionRequest,
  type SessionState,
  type Turn,
} from "../../core/sessions/state.ts";
import { formatFailure } from "../failure.ts";
import { print } from "../output.ts";
import type { OpenProject } from "../projects.ts";
import { reopening } from "../reopening.ts";
import { answerOf } from "./form.ts";
import type { Keyboard } from "./keyboard.ts";
import { describeChanges, describeRequest, Transcript } from "./transcript.ts";

const RESEND_DELAYS_MS = [500, 1000, 2000, 4000];

/** With the same `commandId` each time, since the reply may be what was lost. */
export async function sendCommand(
  { client, projectId }: OpenProject,
  sessionId: string,
  command: SessionCommand,
): Promise<Receipt> {
  const request = { projectId, sessionId, commandId: randomUUID(), ...command };
  for (const delayMs of RESEND_DELAYS_MS) {
    try {
      return await client.sessions.command(request);
    } catch (error) {
      if (!(error instanceof Refusal && error.code === "unavailable")) throw error;
      await sleep(delayMs);
    }
  }
  return client.sessions.command(request);
}

function responseOf(request: SessionRequest, text: string): AskResponse {
  const { kind, options = [], schema, call } = request;
  const typed = text.trim();
  if (call?.connector) return answerOf(request, typed);
  if (kind === "approval") {
    if (!/^(y|yes|n|no)$/i.test(typed)) refuse("invalid_request", "The agent waits for an approval. Answer yes or no.");
    return { approved: /^y/i.test(typed) };
  }
  if (!schema) return { text: (/^\d+$/.test(typed) && !options.includes(typed) && options[Number(typed) - 1]) || text };
  try {
    return { value: JSON.parse(text) };
  } catch {
    refuse("invalid_request", `Answer with JSON that fits ${JSON.stringify(schema)}.`);
  }
}

/** Whoever answers with a new command has not seen what is pending now, and so must name what they agree to. */
function agreedIn(request: SessionRequest, text: string): string {
  const [word = "", id] = text.trim().split(/\s+/);
  if (request.kind !== "approval") return text;
  if (id === request.id || (!id && /^no?$/i.test(word))) return word;
  refuse(
    "invalid_request",
    `The agent waits for this. Answer "yes ${request.id}" or "no".\n${describeRequest(request)}`,
  );
}

/** Of this session, or of a subagent below it. */
type PendingRequest = SessionRequest & { sessionId: string };

export class Conversation {
  readonly #project: OpenProject;
  readonly #keyboard: Keyboard | undefined;
  readonly #isJson: boolean;
  readonly #transcript = new Transcript();
  readonly #answered = new Set<string>();
  #asking: { request: PendingRequest; stop: AbortController } | undefined;
  #state: SessionState;

  constructor(project: OpenProject, state: SessionState, keyboard: Keyboard | undefined, isJson: boolean) {
    this.#project = project;
    this.#state = state;
    this.#keyboard = keyboard;
    this.#isJson = isJson;
  }

  /** A message, or the answer to what the agent has asked. Gives the turn that it concerns. */
  async send(text: string): Promise<string> {
    const request = this.#state.requests.find(({ status }) => status === "pending");
    const { turnId } = await this.#command(
      request
        ? { type: "respond", requestId: request.id, response: responseOf(request, agreedIn(request, text)) }
        : { type: "send", text },
    );
    if (request) this.#answered.add(request.id);
    return String(turnId);
  }

  interrupt(turnId: string): void {
    this.#transcript.say("Interrupting. Ctrl-C again leaves without waiting.");
    const { subagents, turns } = this.#state;
    // With no turn named, every subagent stops too.
    const stopsAll = subagents.length > 0 && turns.some(({ id, ordinal }) => id === turnId && ordinal !== null);
    this.#command({ type: "interrupt", turnId: stopsAll ? undefined : turnId }).catch((error) =>
      this.#transcript.say(formatFailure(error, {})),
    );
  }

  /** Shows what happens until the turn has ended and its subagents rest, or it waits for something that cannot be given here. */
  async follow(turnId: string): Promise<Turn> {
    const { client, projectId } = this.#project;
    const stream = new AbortController();
    const open = (): ReturnType<typeof client.sessions.events> =>
      client.sessions.events(
        { projectId, sessionId: this.#state.id, after: this.#state.sequence },
        { signal: stream.signal },
      );
    const events = reopening(open);
    let seenTurn: Turn | undefined;
    try {
      for (;;) {
        const { turns, subagents } = this.#state;
        const own = turns.find(({ id }) => id === turnId);
        // Reports begin turns of their own.
        const turn = subagents.length > 0 && (own || seenTurn) ? turns.at(-1) : own;
        seenTurn ??= own;
        if (turn && ((await this.#isOver(turn)) || !(await this.#attend()))) return this.#conclude(turn);
        const { value: event } = await events.next();
        if (event && event.type !== "end") this.#take(event);
      }
    } finally {
      this.#asking?.stop.abort();
      this.#asking = undefined;
      this.#transcript.endLine();
      stream.abort();
    }
  }

  #command(command: SessionCommand): Promise<Receipt> {
    return sendCommand(this.#project, this.#state.id, command);
  }

  #take(event: SessionEvent): void {
    this.#state = foldSession(this.#state, event);
    const id = event.type === "item_added" ? event.item.id : "itemId" in event && event.itemId;
    const item = this.#state.items.findLast((one) => one.id === id);
    if (this.#isJson) print(JSON.stringify(event));
    else if (item) this.#transcript.show(item);
  }

  async #isOver(turn: Turn): Promise<boolean> {
    const { client, projectId } = this.#project;
    const { id: sessionId, subagents, sequence } = this.#state;
    if (subagents.length === 0) return !isOpen(turn);
    if (familyActivityOf(this.#state) !== "idle") return false;
    // The very next event may be the turn that a report begins.
    return (await client.sessions.get({ projectId, sessionId })).sequence === sequence;
  }

  async #firstRequest(): Promise<PendingRequest | undefined> {
    const { client, projectId } = this.#project;
    const own = this.#state.requests.find(({ id, status }) => status === "pending" && !this.#answered.has(id));
    if (own) return { ...own, sessionId: this.#state.id };
    const [below] = this.#state.subagents.flatMap(({ requests }) => requests);
    if (!below) return undefined;
    const { sessionId, id } = below;
    if (this.#asking?.request.sessionId === sessionId && this.#asking.request.id === id) return this.#asking.request;
    const { title, requests } = await client.sessions.get({ projectId, sessionId });
    const whole = requests.find((request) => request.id === id && request.status === "pending");
    return whole && { ...whole, sessionId, text: `From the subagent ${title}: ${whole.text}` };
  }

  /** Puts the first open request to the person. False if the session needs a person, and there is none. */
  async #attend(): Promise<boolean> {
    const request = await this.#firstRequest();
    const asked = this.#asking?.request;
    if (request?.id !== asked?.id || request?.sessionId !== asked?.sessionId) {
      this.#asking?.stop.abort();
      this.#asking = request && { request, stop: new AbortController() };
      if (request) this.#transcript.say(describeRequest(request));
      if (request && this.#keyboard && this.#asking) void this.#ask(this.#keyboard, request, this.#asking.stop.signal);
    }
    if (this.#keyboard) return true;
    const { id, turns } = this.#state;
    if (request?.sessionId === id || turns.some(({ waitingFor }) => waitingFor === "cap")) return false;
    return activityOf(this.#state) !== "idle" || familyActivityOf(this.#state) !== "waiting";
  }

  /** Events go on meanwhile, since someone else may answer or interrupt. */
  async #ask(keyboard: Keyboard, request: PendingRequest, signal: AbortSignal): Promise<void> {
    keyboard.forgetTyped();
    for (;;) {
      const text = await keyboard.read(request.kind === "approval" ? "yes or no> " : "answer> ", signal);
      if (signal.aborted) return;
      if (text === undefined) process.exit(1);
      try {
        const response = responseOf(request, text);
        await sendCommand(this.#project, request.sessionId, { type: "respond", requestId: request.id, response });
        return;
      } catch (error) {
        this.#transcript.say(formatFailure(error, {}));
      }
    }
  }

  #conclude(turn: Turn): Turn {
    if (isOpen(turn) || this.#state.subagents.some(({ activity }) => activity === "waiting")) {
      const request = this.#asking?.request;
      const answer = request?.kind === "approval" ? `"yes ${request.id}" (or "no")` : "ANSWER";
      const next = request
        ? `Answer with: foldwork chat --session ${request.sessionId} ${answer}`
        : "It goes on once the cap is raised.";
      this.#transcript.say(`The session is waiting. ${next}`);
    } else {
      this.#transcript.say(describeChanges(turn));
      if (turn.status !== "completed") this.#transcript.say(`The turn ended as ${turn.status}.`);
    }
    return turn;
  }
}
