// The adapter for every harness but the built-in one: a program that speaks the Agent Client Protocol on its stdio.
// The program stays up between turns. Once it has gone, the desk opens another, which resumes from the last save.
import { mkdir, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { setImmediate as nextTick, setTimeout as sleep } from "node:timers/promises";
import {
  type ClientConnection,
  type ContentBlock,
  client,
  RequestError,
  type RequestPermissionRequest,
  type RequestPermissionResponse,
  type StopReason,
} from "@agentclientprotocol/sdk";
import { messageOf } from "../../../core/errors.ts";
import { splitModelName } from "../../../core/models/provider.ts";
import type { Item } from "../../../core/sessions/items.ts";
import type { Harness, HarnessSetting, Prompt, TurnHost } from "../harness.ts";
import { IMAGE_TYPES, imageAt } from "../images.ts";
import type { Launch, Profile } from "./profile.ts";
import { Program } from "./program.ts";
import { Saves } from "./saves.ts";
import { openSession, type Session, wordsOf } from "./session.ts";
import { type Carried, State } from "./state.ts";
import { onlyLooks, Transcript } from "./transcript.ts";

export const START_MAX_MS = 60_000;
/** Longer than the gateway waits for a provider, twice over. A command may rightly be silent for longer still. */
export const SILENCE_MAX_MINUTES = { outsideTools: 30, inTool: 120 };
/** A program that has not stopped by then is ended. */
const CANCEL_WAIT_MS = 5000;
const EXIT_WAIT_MS = 1000;

const STOP_NOTICES: Partial<Record<StopReason, string>> = {
  max_tokens: "The answer reached the model's limit of output.",
  max_turn_requests: "The turn reached the harness's limit of calls to the model. Send a message to go on.",
};

class AcpAgent implements Harness {
  readonly #setting: HarnessSetting;
  readonly #launch: Launch;
  readonly #program: Program;
  readonly #connection: ClientConnection;
  #session!: Session;
  #saves!: Saves;
  /** Until then its prompt holds the hand-off. */
  #knowsThePast = false;
  /** Updates between turns, as those that replay a conversation, are dropped. */
  #turn: { transcript: Transcript; host: TurnHost } | undefined;
  #silence: NodeJS.Timeout | undefined;

  constructor(setting: HarnessSetting, launch: Launch) {
    this.#setting = setting;
    this.#launch = launch;
    this.#program = new Program(launch, setting);
    this.#connection = client({ name: "foldwork" })
      .onNotification("session/update", ({ params }) => {
        this.#turn?.transcript.take(params.update);
        this.#watchSilence();
      })
      .onRequest("session/request_permission", ({ params }) => this.#permit(params))
      .connect(this.#program.stream);
    // What it has left in the background may hold its output open.
    void this.#program.ended.then(() => this.#connection.close());
  }

  get hasResumed(): boolean {
    return this.#session.hasResumed;
  }

  get isGone(): boolean {
    return this.#connection.signal.aborted;
  }

  async start(state: State, carried: Carried | undefined): Promise<void> {
    const late = new Error(`No answer in the Agent Client Protocol came within ${START_MAX_MS / 1000} seconds.`);
    const timer = setTimeout(() => this.#connection.close(late), START_MAX_MS);
    try {
      this.#session = await openSession(this.#connection.agent, this.#launch, this.#setting, carried?.sessionId);
    } catch (error) {
      const failure = await this.#failure(error, "could not start");
      this.#program.kill();
      throw failure;
    } finally {
      clearTimeout(timer);
    }
    this.#knowsThePast = this.hasResumed;
    const now: Carried = carried && this.hasResumed ? carried : { version: 1, sessionId: this.#session.sessionId };
    this.#saves = new Saves(this.#launch, this.#program, state, now);
  }

  async turn(prompt: Prompt, host: TurnHost): Promise<void> {
    const save = (id: string, ended: Item): Promise<void> => this.#saves.afterTool(id, ended, host);
    const transcript = new Transcript(host, this.#setting.workspace, save, this.#launch);
    this.#turn = { transcript, host };
    this.#watchSilence();
    for (const text of this.#session.notices.splice(0)) transcript.notice(text);
    const cancel = (): void => {
      const { sessionId } = this.#session;
      this.#connection.agent.notify("session/cancel", { sessionId }).catch(() => {});
      timer = setTimeout(() => this.#connection.close(), CANCEL_WAIT_MS);
    };
    let timer: NodeJS.Timeout | undefined;
    host.signal.addEventListener("abort", cancel);
    const briefing = [...this.#newInstructions(), ...this.#endedCalls()];
    let isBriefed = this.#knowsThePast && briefing.length === 0;
    this.#knowsThePast = true;
    try {
      let blocks = [...briefing, ...(await this.#blocksOf(prompt))];
      while (blocks.length > 0 && !host.signal.aborted) blocks = await this.#prompt(blocks, host, transcript);
      isBriefed ||= !host.signal.aborted;
    } catch (error) {
      const failure = await this.#failure(error, "failed");
      // The program takes a 401 for its own login.
      if (error instanceof RequestError && error.code === RequestError.authRequired().code)
        failure.message += `\nCheck the key of the provider "${splitModelName(this.#setting.agent.model).provider}".`;
      throw failure;
    } finally {
      host.signal.removeEventListener("abort", cancel);
      clearTimeout(timer);
      this.#turn = undefined;
      clearTimeout(this.#silence);
      transcript.endMessage("failed");
      // If it may have dropped the hand-off or its instructions, the next turn begins again from the last save.
      isBriefed ||= transcript.hasBegun;
      // A cancel leaves commands running, and nothing tells them from the processes that the program needs.
      if (!isBriefed || this.isGone || (host.signal.aborted && transcript.hasUsedTools)) await this.close();
      if (isBriefed) await this.#saves.afterTurn();
    }
  }

  async close(): Promise<void> {
    this.#connection.close();
    await this.#program.end();
  }

  #watchSilence(): void {
    clearTimeout(this.#silence);
    if (!this.#turn) return;
    const minutes = SILENCE_MAX_MINUTES[this.#turn.transcript.isInTool ? "inTool" : "outsideTools"];
    const words = `It was silent for ${minutes} minutes, and was ended. Send a message to go on.`;
    this.#silence = setTimeout(() => this.#connection.close(new Error(words)), minutes * 60_000);
  }

  /** Gives the steering messages that came too late for this prompt, and so make the next. */
  async #prompt(prompt: ContentBlock[], host: TurnHost, transcript: Transcript): Promise<ContentBlock[]> {
    const { sessionId, takesSteering } = this.#session;
    const { agent } = this.#connection;
    const late: ContentBlock[] = [];
    let steering = Promise.resolve();
    const steer = async (message: Prompt): Promise<void> => {
      const blocks = await this.#blocksOf(message);
      const request = { sessionId, prompt: blocks, _meta: { steering: { idleBehavior: "promptRequired" } } };
      const answer = await agent.request<{ outcome?: string }>("_session/steering", request).catch(() => undefined);
      if (answer?.outcome !== "injected") late.push(...blocks);
    };
    const takeSteering = (): void => {
      for (const message of host.takeSteering()) steering = steering.then(() => steer(message));
    };
    const answered = agent.request("session/prompt", { sessionId, prompt });
    if (takesSteering) {
      host.onSteering = takeSteering;
      takeSteering();
    }
    const { stopReason } = await answered.finally(() => {
      host.onSteering = undefined;
      // The library hands over an answer sooner than the updates that came just before it.
      return nextTick();
    });
    const { failure } = transcript;
    if (failure && !(await this.#launch.isModelsText?.(sessionId, failure).catch(() => false)))
      throw new RequestError(0, failure);
    transcript.endMessage(stopReason === "cancelled" ? "failed" : "completed");
    if (stopReason === "refusal") throw new RequestError(0, "The model's provider refused to go on with this answer.");
    const notice = STOP_NOTICES[stopReason];
    if (notice) transcript.notice(notice);
    await steering;
    return late;
  }

  #newInstructions(): ContentBlock[] {
    const { instructions } = this.#setting.agent;
    if (this.#session.hasInstructions || this.#saves.carried.instructions === instructions) return [];
    this.#saves.carried.instructions = instructions;
    return [
      { type: "text", text: `Your instructions for this conversation:\n\n${instructions}\n\nThey end here.\n\n` },
    ];
  }

  /** Or it would make again a call that its record shows as cut off. */
  #endedCalls(): ContentBlock[] {
    const lines = this.#saves.carried.endedCalls?.join("\n");
    const text = `These calls had ended before the last save, even if they now seem to have been cut off:\n${lines}\n\n`;
    return lines ? [{ type: "text", text: text.toWellFormed() }] : [];
  }

  async #blocksOf({ text, attachments }: Prompt): Promise<ContentBlock[]> {
    const images: ContentBlock[] = [];
    const lines = [text];
    for (const { name, path, contentType: mimeType } of attachments) {
      const data = this.#session.takesImages && IMAGE_TYPES.includes(mimeType) && (await imageAt(path));
      if (data) images.push({ type: "image", mimeType, data });
      lines.push(`The attachment ${JSON.stringify(name)} is at ${path}`);
    }
    const whole = lines.join("\n\n").toWellFormed();
    return [...images, { type: "text", text: whole.trim() ? whole : "(An empty message)" }];
  }

  /** Foldwork's own tools are of the kind `other`, and the gateway decides on those. */
  #permit({ toolCall, options }: RequestPermissionRequest): RequestPermissionResponse {
    if (!this.#turn || this.#turn.host.signal.aborted) return { outcome: { outcome: "cancelled" } };
    const kind = this.#turn.transcript.kindOf(toolCall) ?? "other";
    const answer = !this.#setting.agent.isReadOnly || kind === "other" || onlyLooks(kind) ? "allow" : "reject";
    // Once, if it can be: a program writes what is always allowed into the project's files.
    const [option] = [`${answer}_once`, `${answer}_always`].flatMap((one) =>
      options.filter(({ kind }) => kind === one),
    );
    return { outcome: option ? { outcome: "selected", optionId: option.optionId } : { outcome: "cancelled" } };
  }

  async #failure(error: unknown, what: string): Promise<Error> {
    const { name } = this.#launch;
    if (error instanceof RequestError) return new Error(`${name} ${what}: ${wordsOf(error)}`);
    const how = await Promise.race([this.#program.ended, sleep(EXIT_WAIT_MS, undefined)]);
    return new Error(`${name} ${what}: ${how ? `It ${how}.` : messageOf(error)}${this.#program.lastWords}`);
  }
}

export async function openAcp(setting: HarnessSetting, profile: Profile): Promise<Harness> {
  const { provider, model } = splitModelName(setting.agent.model);
  const launch = await profile({ ...setting, model, modelUrl: `${setting.gatewayUrl}/models/${provider}` });
  const state = new State(setting, launch.state);
  const carried = await state.bringBack();
  for (const [name, text] of Object.entries(launch.files ?? {})) {
    const path = join(setting.home, name);
    await mkdir(dirname(path), { recursive: true });
    await writeFile(path, text);
  }
  const agent = new AcpAgent(setting, launch);
  await agent.start(state, carried);
  return agent;
}
