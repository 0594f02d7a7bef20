// The built-in agent: ask the model, run the tools that it calls one after another, and go on until it calls none.
// A call that may reach outside the sandbox is saved before it runs, so a new sandbox knows of it and never repeats it.
import { randomUUID } from "node:crypto";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { jsonSchema, type ModelMessage, type ToolCallPart, type ToolSet } from "ai";
import { z } from "zod";
import { messageOf } from "../../../core/errors.ts";
import type { Item } from "../../../core/sessions/items.ts";
import { Commands } from "../commands.ts";
import type { Harness, HarnessSetting, Prompt, TurnHost } from "../harness.ts";
import { COMPACT_AT_TOKENS, ends, summaryOf } from "./compaction.ts";
import { Conversation, userMessageOf } from "./conversation.ts";
import type { Dialects } from "./dialects.ts";
import { ModelFailure } from "./failures.ts";
import { gatewayTools } from "./gateway-tools.ts";
import { Guidance } from "./guidance.ts";
import { type Answer, Model } from "./model.ts";
import { RESULT_MAX_CHARACTERS, type Tool, toolsOf } from "./tools.ts";

/** Ends a model that goes round in circles. */
const ANSWERS_MAX_COUNT = 500;

const UNCERTAIN =
  "The sandbox was lost while this call was in flight, so it is uncertain whether it took effect. It was not run again. Check before you repeat it.";
const NOT_RUN = "This call was not run, since the turn was stopped before it.";

function toolSetOf(tools: Map<string, Tool>): ToolSet {
  const entries = Array.from(tools, ([name, { description, input, inputSchema }]) => {
    const { $schema: _dialect, ...schema } = inputSchema ?? z.toJSONSchema(input, { io: "input" });
    return [name, { description, inputSchema: jsonSchema(schema as object), strict: false }];
  });
  return Object.fromEntries(entries);
}

class BuiltinAgent implements Harness {
  readonly hasResumed: boolean;
  readonly #setting: HarnessSetting;
  readonly #model: Model;
  readonly #conversation: Conversation;
  readonly #commands = new Commands();
  readonly #ownTools: Map<string, Tool>;
  readonly #ownToolSet: ToolSet;
  #tools = new Map<string, Tool>();
  #toolSet: ToolSet = {};
  #guidance: Guidance;
  /** What the person has said in this turn. A compaction keeps it word for word. */
  #said: ModelMessage[] = [];

  constructor(setting: HarnessSetting, model: Model, conversation: Conversation) {
    this.hasResumed = conversation.messages.length > 0;
    this.#setting = setting;
    this.#model = model;
    this.#conversation = conversation;
    this.#ownTools = toolsOf(setting.agent.isReadOnly ?? false);
    this.#ownToolSet = toolSetOf(this.#ownTools);
    this.#guidance = new Guidance(setting.workspace);
    for (const [index, call] of conversation.unanswered().entries()) {
      conversation.answer(call, index === 0 ? UNCERTAIN : NOT_RUN, true);
    }
  }

  async turn(prompt: Prompt, host: TurnHost): Promise<void> {
    const conversation = this.#conversation;
    try {
      this.#said = [];
      await this.#hear([prompt]);
      await this.#work(host);
    } finally {
      for (const call of conversation.unanswered()) conversation.answer(call, NOT_RUN, true);
      if (host.signal.aborted) conversation.add({ role: "user", content: "(The turn was stopped here.)" });
      await conversation.write();
    }
  }

  async close(): Promise<void> {
    this.#commands.endAll();
  }

  async #work(host: TurnHost): Promise<void> {
    const { agent, workspace } = this.#setting;
    this.#guidance = new Guidance(workspace);
    const [served, guidance] = await Promise.all([
      gatewayTools(this.#setting, host.signal),
      this.#guidance.of(workspace),
    ]);
    this.#tools = new Map([...served, ...this.#ownTools]);
    this.#toolSet = { ...toolSetOf(new Map(served)), ...this.#ownToolSet };
    const instructions = `${agent.instructions}\n\nThe workspace is ${workspace}${guidance}`;
    for (let count = 0; count < ANSWERS_MAX_COUNT; count++) {
      const { message, tokens, finishReason } = await this.#answer(instructions, host);
      if (message) this.#conversation.add(message);
      // A model may write a blank text, which Anthropic would then refuse in every later request.
      this.#conversation.drop((part) => part.type === "text" && !part.text.trim());
      this.#conversation.tokens = tokens || this.#conversation.tokens;
      const calls = this.#conversation.unanswered();
      if (finishReason === "content-filter") throw new Error("The model's provider refused to go on with this answer.");
      if (finishReason === "length") {
        host.item({ id: randomUUID(), type: "notice", text: "The answer reached the model's limit of output." });
      }
      for (const call of calls) {
        host.signal.throwIfAborted();
        await this.#run(call, host);
      }
      host.signal.throwIfAborted();
      const steering = host.takeSteering();
      await this.#hear(steering);
      if (calls.length === 0 && steering.length === 0) return;
    }
    throw new Error(`The turn was stopped after ${ANSWERS_MAX_COUNT} calls to the model. Send a message to go on.`);
  }

  async #hear(prompts: Prompt[]): Promise<void> {
    for (const prompt of prompts) {
      const message = await userMessageOf(prompt, this.#setting.workspace);
      this.#said.push(message);
      this.#conversation.add(message);
    }
  }

  async #answer(instructions: string, host: TurnHost): Promise<Answer> {
    const conversation = this.#conversation;
    const ask = (): Promise<Answer> =>
      this.#model.answer({ instructions, messages: conversation.messages, tools: this.#toolSet }, host);
    if (conversation.tokens > COMPACT_AT_TOKENS) await this.#compact(host);
    for (let hasCompacted = false; ; ) {
      try {
        return await ask();
      } catch (error) {
        if (!(error instanceof ModelFailure)) throw error;
        if (error.isOverflow && !hasCompacted) {
          await this.#compact(host);
          hasCompacted = true;
        } else if ((error.status === 400 || error.isOverflow) && conversation.drop(({ type }) => type === "file")) {
          // An image that the model cannot take would otherwise fail every later turn too.
          host.item({ id: randomUUID(), type: "notice", text: `${error.message}\nTrying again without images.` });
        } else throw error;
      }
    }
  }

  async #compact(host: TurnHost): Promise<void> {
    this.#conversation.restart([await summaryOf(this.#conversation.messages, this.#model, host), ...this.#said]);
    host.item({ id: randomUUID(), type: "notice", text: "The conversation was long, and has been summarized." });
  }

  async #run(call: ToolCallPart, host: TurnHost): Promise<void> {
    const { workspace, home } = this.#setting;
    const tool = this.#tools.get(call.toolName);
    const parsed = tool?.input.safeParse(call.input);
    const item: Item = {
      id: randomUUID(),
      type: tool?.itemType ?? "tool_call",
      title: (parsed?.success && tool?.title?.(parsed.data)) || call.toolName,
      input: JSON.stringify(call.input),
      text: "",
    };
    let status: Item["status"] = "completed";
    let text: string;
    try {
      if (!tool || !parsed)
        throw new Error(`There is no such tool. Use one of: ${[...this.#tools.keys()].join(", ")}.`);
      if (!parsed.success) throw new Error(z.prettifyError(parsed.error));
      if (tool.changes === "outside") await this.#save(host);
      if (host.signal.aborted) throw new Error(NOT_RUN);
      host.item({ ...item, status: "running" });
      const onOutput = (more: string): void => host.text(item.id, more);
      text = await tool.run(parsed.data, {
        workspace,
        commands: this.#commands,
        guidance: this.#guidance,
        host,
        onOutput,
      });
    } catch (error) {
      [status, text] = ["failed", messageOf(error)];
    }
    const wholePath = join(home, `output-${item.id}.txt`);
    if (text.length > RESULT_MAX_CHARACTERS) await writeFile(wholePath, text).catch(console.error);
    const told = ends(text, RESULT_MAX_CHARACTERS, `; all of it is in ${wholePath}`);
    this.#conversation.answer(call, told.trim() ? told : "(No output)", status === "failed");
    // First, or the log could show as done what a lost sandbox takes with it.
    if (parsed?.success && tool?.changes !== "nothing") await this.#save(host);
    host.item({ ...item, text, status });
  }

  async #save(host: TurnHost): Promise<void> {
    await this.#conversation.write();
    await host.save();
  }
}

export async function openBuiltin(setting: HarnessSetting, dialects: Dialects): Promise<Harness> {
  const conversation = await Conversation.open(setting);
  return new BuiltinAgent(setting, new Model(setting, dialects), conversation);
}
