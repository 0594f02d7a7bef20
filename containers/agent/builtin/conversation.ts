// The messages that the model is sent, as they are saved. Between turns every tool call in them has a result.
import { existsSync } from "node:fs";
import { readFile, writeFile } from "node:fs/promises";
import { join, relative, resolve } from "node:path";
import type { FilePart, ModelMessage, ToolCallPart } from "ai";
import type { HarnessSetting, Prompt } from "../harness.ts";
import { IMAGE_TYPES, imageAt } from "../images.ts";

const IMAGE_TOKENS = 2000;
const CHARACTERS_PER_TOKEN = 3;

interface Stored {
  version: 1;
  model: string;
  messages: ModelMessage[];
  tokens: number;
}

type Part = Exclude<ModelMessage["content"], string>[number];

export function partsOf({ content }: ModelMessage): Part[] {
  return typeof content === "string" ? [{ type: "text", text: content }] : content;
}

function estimatedTokens(message: ModelMessage): number {
  const tokensOf = (part: Part): number =>
    part.type === "file" ? IMAGE_TOKENS : JSON.stringify(part).length / CHARACTERS_PER_TOKEN;
  return partsOf(message).reduce((sum, part) => sum + tokensOf(part), 0);
}

/** Paths are from the workspace, which in another sandbox may be elsewhere. */
export async function userMessageOf({ text, attachments }: Prompt, workspace: string): Promise<ModelMessage> {
  const images: FilePart[] = [];
  const lines = [text];
  for (const { name, path, contentType: mediaType } of attachments) {
    const filename = relative(workspace, path);
    const data = IMAGE_TYPES.includes(mediaType) && (await imageAt(path));
    if (data) images.push({ type: "file", mediaType, filename, data });
    lines.push(`The attachment ${JSON.stringify(name)} is at ${filename}`);
  }
  // Providers refuse a text that is blank.
  const whole = lines.join("\n\n").toWellFormed();
  return { role: "user", content: [...images, { type: "text", text: whole.trim() ? whole : "(An empty message)" }] };
}

export class Conversation {
  messages: ModelMessage[] = [];
  /** As the provider last counted them, and an estimate for what came since. */
  tokens = 0;
  readonly #path: string;
  readonly #model: string;

  private constructor(stateFolder: string, model: string) {
    this.#path = join(stateFolder, "conversation.json");
    this.#model = model;
  }

  static async open({ stateFolder, workspace, agent: { model } }: HarnessSetting): Promise<Conversation> {
    const conversation = new Conversation(stateFolder, model);
    if (!existsSync(conversation.#path)) return conversation;
    const stored: Stored = JSON.parse(await readFile(conversation.#path, "utf8"));
    if (stored.version !== 1) throw new Error("This conversation was saved by a later version of Foldwork.");
    conversation.messages = stored.messages;
    conversation.tokens = stored.tokens;
    for (const part of stored.messages.flatMap(partsOf)) {
      if (part.type === "file") part.data = (await imageAt(resolve(workspace, String(part.filename)))) ?? "";
    }
    conversation.drop((part) => part.type === "file" && !part.data);
    // Reasoning is signed for the model that wrote it, and the ids of the other parts lead to it.
    if (stored.model !== model) {
      conversation.drop(({ type }) => type === "reasoning");
      for (const part of conversation.messages.flatMap(partsOf)) Reflect.deleteProperty(part, "providerOptions");
    }
    return conversation;
  }

  add(message: ModelMessage): void {
    this.messages.push(message);
    this.tokens += estimatedTokens(message);
  }

  restart(messages: ModelMessage[]): void {
    [this.messages, this.tokens] = [[], 0];
    for (const message of messages) this.add(message);
  }

  answer({ toolCallId, toolName }: ToolCallPart, text: string, isError: boolean): void {
    const output = { type: isError ? "error-text" : "text", value: text.toWellFormed() } as const;
    this.add({ role: "tool", content: [{ type: "tool-result", toolCallId, toolName, output }] });
  }

  /** In the order in which they run. */
  unanswered(): ToolCallPart[] {
    const at = this.messages.findLastIndex(({ role }) => role !== "tool");
    const [last, ...results] = this.messages.slice(Math.max(at, 0));
    return (last ? partsOf(last) : []).filter((part) => part.type === "tool-call").slice(results.length);
  }

  /** False if there was no such part. */
  drop(isUnwanted: (part: Part) => boolean): boolean {
    const hasAny = this.messages.flatMap(partsOf).some(isUnwanted);
    this.messages = this.messages.flatMap((message) => {
      const content = partsOf(message).filter((part) => !isUnwanted(part));
      return content.length > 0 ? [{ ...message, content } as ModelMessage] : [];
    });
    return hasAny;
  }

  async write(): Promise<void> {
    // Images are read again from their attachments, and so add nothing to each save.
    const messages = this.messages.map((message) => {
      const content = partsOf(message).map((part) => (part.type === "file" ? { ...part, data: "" } : part));
      return { ...message, content } as ModelMessage;
    });
    const stored: Stored = { version: 1, model: this.#model, messages, tokens: this.tokens };
    await writeFile(this.#path, JSON.stringify(stored));
  }
}
