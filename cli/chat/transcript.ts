// Shows a session as it goes: the agent's words on stdout, and all else on stderr.
import { cut } from "../../core/json.ts";
import type { SessionItem, SessionRequest, Turn } from "../../core/sessions/state.ts";
import { harmless, indent, notice } from "../output.ts";
import { describeForm } from "./form.ts";

const LINE_MAX_CHARACTERS = 200;

/** The half of a pair, which only the next piece of text can complete. */
const UNFINISHED = /[\r\ud800-\udbff]$/;

const oneLine = (text: string): string => cut(text.replace(/\s+/g, " ").trim(), LINE_MAX_CHARACTERS);

export function describeItem({ type, text, title = "", input = "", status, sessionId }: SessionItem): string {
  if (sessionId && type === "subagent") return `[subagent] ${title} (${sessionId}): ${oneLine(text)}`;
  if (sessionId && type === "inbound_message") return `[report] ${title}: ${oneLine(text)}`;
  if (type === "notice" || type === "plan") return `[${type}] ${text}`;
  if (type === "user_message" || type === "inbound_message") return `> ${text}`;
  if (type === "assistant_message" || type === "reasoning") return text;
  const call = `[${type.replace("_", " ")}] ${oneLine(type === "tool_call" ? `${title} ${input}` : title)}`;
  return status === "failed" || status === "uncertain" ? `${call}\n  ${status}: ${oneLine(text)}` : call;
}

export function describeRequest(request: SessionRequest): string {
  const { kind, text, options = [], call } = request;
  if (call?.connector) return describeForm(request, call.connector);
  return [`[${kind}] ${text}`, ...options.map((option, index) => indent(`${index + 1}. ${option}`))].join("\n");
}

export function describeChanges({ changedFiles }: Turn): string {
  return changedFiles.map(({ change, path }) => `[${change}] ${path}`).join("\n");
}

export class Transcript {
  /** How much of each message is out, and what has been said of each other item. */
  readonly #shown = new Map<string, number | string>();
  /** The message whose last line has not ended. */
  #openId: string | undefined;

  /** For an item that is new or has changed. */
  show(item: SessionItem): void {
    if (item.type === "assistant_message") this.#stream(item);
    else if (item.type !== "user_message" && item.type !== "reasoning") this.#mention(item);
  }

  say(text: string): void {
    this.endLine();
    if (text) notice(text);
  }

  endLine(): void {
    if (this.#openId) process.stdout.write("\n");
    this.#openId = undefined;
  }

  #stream({ id, text, status, file }: SessionItem): void {
    const shown = Number(this.#shown.get(id) ?? 0);
    const more = status === "running" ? text.slice(shown).replace(UNFINISHED, "") : text.slice(shown);
    if (more) {
      if (this.#openId !== id) this.endLine();
      process.stdout.write(harmless(more));
      this.#shown.set(id, shown + more.length);
      this.#openId = more.endsWith("\n") ? undefined : id;
    }
    if (file && status !== "running")
      this.say(`[notice] That answer is cut. The session's file ${file} has all of it.`);
  }

  #mention(item: SessionItem): void {
    const before = String(this.#shown.get(item.id) ?? "");
    const now = describeItem(item);
    this.#shown.set(item.id, now);
    if (now !== before) this.say(now.startsWith(`${before}\n`) ? now.slice(before.length + 1) : now);
  }
}
