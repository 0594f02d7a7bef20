// What an agent did between two messages: one line, which opens into its steps, each of which opens too.
import { Brain, ChevronRight, FilePen, type LucideIcon, SquareTerminal, Wrench } from "lucide-react";
import type { ReactNode } from "react";
import type { SessionItem } from "../../../core/sessions/state.ts";
import { Code, Json } from "../content/code.tsx";
import { counted, humanize, Status } from "../kit/index.ts";
import { ItemFiles } from "./files.tsx";
import { AgentMarkdown } from "./links.tsx";

export interface Folding {
  isOpen: boolean;
  onToggle(): void;
}

const ICONS: Partial<Record<SessionItem["type"], LucideIcon>> = {
  reasoning: Brain,
  command: SquareTerminal,
  file_change: FilePen,
};

export function Fold({ isOpen, onToggle, children }: Folding & { children: ReactNode }): ReactNode {
  return (
    <button type="button" className="fw-chat-fold" aria-expanded={isOpen} onClick={onToggle}>
      <ChevronRight />
      {children}
    </button>
  );
}

/** A sandbox reports it, so it may be anything, or be cut short. */
function fieldsOf({ input }: SessionItem): Record<string, unknown> | undefined {
  try {
    return Object(JSON.parse(input ?? ""));
  } catch {
    return undefined;
  }
}

export function StepTitle({ item }: { item: SessionItem }): ReactNode {
  const { type, title = "" } = item;
  if (type === "reasoning") return <span>{item.status === "running" ? "Thinking" : "Thought"}</span>;
  if (type !== "tool_call") return <code className="fw-truncate">{title}</code>;
  const subject = Object.values(fieldsOf(item) ?? {}).find((value) => typeof value === "string");
  return (
    <span className="fw-truncate">
      {/^[\w-]+$/.test(title) ? humanize(title) : title} {subject && <code>{subject.slice(0, 200)}</code>}
    </span>
  );
}

function summaryOf(steps: SessionItem[]): string {
  const { command = [], file_change = [], tool_call = [] } = Object.groupBy(steps, ({ type }) => type);
  const paths = new Set(file_change.filter(({ status }) => status !== "failed").map(({ title }) => title));
  const toolCount = tool_call.length + file_change.filter(({ status }) => status === "failed").length;
  const parts = [
    paths.size > 0 && `changed ${counted(paths.size, "file")}`,
    command.length > 0 && `ran ${counted(command.length, "command")}`,
    toolCount > 0 && `used ${counted(toolCount, "tool")}`,
  ];
  return humanize(parts.filter(Boolean).join(", ") || "thought");
}

export function Activity({ steps, ...folding }: Folding & { steps: SessionItem[] }): ReactNode {
  const running = steps.findLast(({ status }) => status === "running");
  const failedCount = steps.filter(({ status }) => status === "failed").length;
  return (
    <Fold {...folding}>
      {running ? <StepTitle item={running} /> : <span className="fw-truncate">{summaryOf(steps)}</span>}
      {failedCount > 0 && <span className="fw-chat-failed">{failedCount} failed</span>}
    </Fold>
  );
}

function StepInput({ item }: { item: SessionItem }): ReactNode {
  const fields = fieldsOf(item);
  if (item.type === "command") return <Code text={String(fields?.command ?? item.title)} />;
  if (item.type === "file_change" && typeof fields?.content === "string")
    return <Code text={fields.content} language={item.title} />;
  if (!fields) return item.input && <Code text={item.input} />;
  return Object.keys(fields).length > 0 && <Json value={fields} />;
}

export function Step({ item, ...folding }: Folding & { item: SessionItem }): ReactNode {
  const { type, status = "completed", text } = item;
  const Icon = ICONS[type] ?? Wrench;
  return (
    <div className="fw-chat-step">
      <Fold {...folding}>
        <Icon />
        <StepTitle item={item} />
        {status !== "completed" && <Status status={status} isIconOnly />}
      </Fold>
      {folding.isOpen && (
        <div className="fw-chat-details">
          <StepInput item={item} />
          {text && (type === "reasoning" ? <AgentMarkdown text={text} /> : <Code text={text} />)}
          <ItemFiles item={item} />
        </div>
      )}
    </div>
  );
}
