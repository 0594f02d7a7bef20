// Turns the updates of one turn into items.
import { randomUUID } from "node:crypto";
import { relative, resolve } from "node:path";
import type { SessionUpdate, ToolCallContent, ToolCallUpdate, ToolKind } from "@agentclientprotocol/sdk";
import { createPatch } from "diff";
import { valueAtPath } from "../../../core/json.ts";
import type { Item } from "../../../core/sessions/items.ts";
import type { TurnHost } from "../harness.ts";
import { WHOLE_TEXT_MAX_CHARACTERS } from "../items.ts";
import { type Launch, MCP_SERVER_NAME } from "./profile.ts";

const ITEM_TYPES: Partial<Record<ToolKind, Item["type"]>> = {
  execute: "command",
  edit: "file_change",
  delete: "file_change",
  move: "file_change",
};
/** Programs give Foldwork's tools the kind of a command, or guess one from the name. */
const GATEWAY_TOOL_TITLE = new RegExp(`^${MCP_SERVER_NAME}(: |-|_)[\\w-]+$`);
const PLAN_MARKS = { pending: " ", in_progress: "~", completed: "x" };
const DIFF_MAX_MS = 100;

/** Resolves once a save that began after the call has ended. */
type Save = (toolCallId: string, ended: Item) => Promise<void>;
type Quirks = Pick<Launch, "exitCodeOf" | "hasFailed">;

interface Call extends ToolCallUpdate {
  id: string;
  /** What its terminal has shown. */
  output: string;
  /** The item as it was last reported, without its text. */
  shown?: string;
}

/** The extension by which programs send a command's output as it is, and not as Markdown. */
interface TerminalMeta {
  terminal_output?: { data?: unknown };
  terminal_output_delta?: { data?: unknown };
}

/** Kinds that change nothing, and so need no save. */
export function onlyLooks(kind: ToolKind | null | undefined): boolean {
  return kind === "read" || kind === "search" || kind === "think" || kind === "fetch";
}

export class Transcript {
  readonly #host: TurnHost;
  readonly #workspace: string;
  readonly #save: Save;
  readonly #quirks: Quirks;
  /** Those that have not ended. */
  readonly #calls = new Map<string, Call>();
  readonly #endedIds = new Set<string>();
  readonly #planId = randomUUID();
  #lastPiece = "";
  #hasFailed = false;
  #said: { item: Item; messageId: unknown } | undefined;

  constructor(host: TurnHost, workspace: string, save: Save, quirks: Quirks) {
    this.#host = host;
    this.#workspace = workspace;
    this.#save = save;
    this.#quirks = quirks;
  }

  get isInTool(): boolean {
    return this.#calls.size > 0;
  }

  get hasUsedTools(): boolean {
    return this.isInTool || this.#endedIds.size > 0;
  }

  /** False while nothing shows that the program has taken its prompt in. */
  get hasBegun(): boolean {
    return this.#lastPiece !== "" || this.hasUsedTools;
  }

  get failure(): string | undefined {
    return this.#hasFailed ? this.#lastPiece.trim() || "It gave no reason." : undefined;
  }

  kindOf({ toolCallId, kind }: ToolCallUpdate): ToolKind | null | undefined {
    return this.#calls.get(toolCallId)?.kind ?? kind;
  }

  take(update: SessionUpdate): void {
    this.#hasFailed = this.#quirks.hasFailed?.(update) ?? this.#hasFailed;
    switch (update.sessionUpdate) {
      case "agent_message_chunk":
      case "agent_thought_chunk": {
        const type = update.sessionUpdate === "agent_message_chunk" ? "assistant_message" : "reasoning";
        if (update.content.type === "text") this.#say(type, update.content.text, update.messageId);
        break;
      }
      case "tool_call":
      case "tool_call_update":
        this.#call(update);
        break;
      case "plan": {
        const text = update.entries.map(({ status, content }) => `- [${PLAN_MARKS[status]}] ${content}`).join("\n");
        this.#host.item({ id: this.#planId, type: "plan", text });
        break;
      }
      case "notice":
        this.notice([update.title, update.description].filter(Boolean).join("\n"));
    }
  }

  notice(text: string): void {
    this.#host.item({ id: randomUUID(), type: "notice", text });
  }

  endMessage(status: Item["status"] = "completed"): void {
    if (this.#said) this.#host.item({ ...this.#said.item, status });
    this.#said = undefined;
  }

  #say(type: Item["type"], text: string, messageId: unknown): void {
    if (!text) return;
    this.#lastPiece = text;
    const said = this.#said;
    if (said?.item.type === type && said.messageId === messageId) {
      if (said.item.text.length < WHOLE_TEXT_MAX_CHARACTERS) said.item.text += text;
      this.#host.text(said.item.id, text);
      return;
    }
    this.endMessage();
    this.#said = { item: { id: randomUUID(), type, text, status: "running" }, messageId };
    this.#host.item({ ...this.#said.item });
  }

  #call(update: ToolCallUpdate): void {
    const { toolCallId } = update;
    if (this.#endedIds.has(toolCallId)) return;
    if (!this.#calls.has(toolCallId)) this.endMessage();
    const call = this.#calls.get(toolCallId) ?? { toolCallId, id: randomUUID(), output: "" };
    const given = Object.fromEntries(Object.entries(update).filter(([, value]) => value != null));
    this.#calls.set(toolCallId, Object.assign(call, given));
    if (GATEWAY_TOOL_TITLE.test(call.title ?? "")) call.kind = "other";
    const meta: TerminalMeta = update._meta ?? {};
    const data = (meta.terminal_output_delta ?? meta.terminal_output)?.data;
    const more = typeof data === "string" && call.output.length < WHOLE_TEXT_MAX_CHARACTERS ? data : "";
    const item = this.#itemOf(call);
    // Each report is a row in the log, so one is made only when what it shows has changed.
    const shown = JSON.stringify(item);
    if (shown !== call.shown) this.#host.item({ ...item, text: call.output, status: "running" });
    call.shown = shown;
    call.output += more;
    if (more) this.#host.text(call.id, more);
    if (call.status !== "completed" && call.status !== "failed") return;

    const status = this.#quirks.exitCodeOf?.(call.rawOutput) ? "failed" : call.status;
    const ended: Item = { ...item, text: this.#resultOf(call), status };
    this.#calls.delete(toolCallId);
    this.#endedIds.add(toolCallId);
    if (onlyLooks(call.kind)) this.#host.item(ended);
    // The save comes first, or the log could show as done what a lost sandbox takes with it.
    else void this.#save(toolCallId, ended).then(() => this.#host.item(ended));
  }

  #itemOf({ id, kind, title, locations, content, rawInput }: Call): Omit<Item, "text"> {
    const type = (kind && ITEM_TYPES[kind]) ?? "tool_call";
    const paths = [...(locations ?? []), ...(content ?? []).filter((one) => one.type === "diff")];
    const changed = type === "file_change" ? [...new Set(paths.map(({ path }) => this.#pathOf(path)))] : [];
    return { id, type, title: changed.join(", ") || title || undefined, input: JSON.stringify(rawInput) };
  }

  #resultOf({ output, content, rawOutput }: Call): string {
    const raw = typeof rawOutput === "string" ? rawOutput : JSON.stringify(rawOutput);
    // The result of an MCP call, as some programs pass it on.
    const blocks = valueAtPath(rawOutput, "result.content");
    const parts =
      content ??
      (Array.isArray(blocks) ? blocks.map((one) => ({ type: "content" as const, content: Object(one) })) : []);
    return output || parts.flatMap((one) => this.#textOf(one) ?? []).join("\n") || (raw ?? "");
  }

  #textOf(one: ToolCallContent): string | undefined {
    if (one.type === "content") return one.content.type === "text" ? one.content.text : `(${one.content.type})`;
    if (one.type !== "diff") return undefined;
    const options = { timeout: DIFF_MAX_MS };
    return createPatch(this.#pathOf(one.path), one.oldText ?? "", one.newText, undefined, undefined, options);
  }

  #pathOf(path: string): string {
    return relative(this.#workspace, resolve(this.#workspace, path));
  }
}
