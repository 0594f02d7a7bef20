// A run's log as spans of time: each step, and below it its attempts, step calls and waits.
import type { LogEntryView, RunError, RunView, WaitView } from "../../../core/operations/runs.ts";

export interface Span {
  key: string;
  kind: "step" | "attempt" | "call" | "wait" | "operation";
  title: string;
  status: string;
  startMs: number;
  /** Undefined while it lasts. */
  endMs: number | undefined;
  /** JSON, which is cut when long. */
  values?: Record<string, string | undefined>;
  error?: RunError;
  by?: string;
  childRunId?: string;
}

export function titleOfWait({ kind, name, signal, title }: Omit<WaitView, "id">): string {
  if (kind === "approval") return title ?? "Approval";
  if (kind === "pause") return signal ? `Wait for the signal “${signal}”` : (name ?? "Wait for an answer");
  return name ?? (kind === "sleep" ? "Sleep" : "Call another workflow");
}

const OPERATIONS = { paused: "Paused", resumed: "Resumed", moved: "Moved to the live version" };

/** In the order of their ends, but a wait where it opened. */
function partsOf(entries: LogEntryView[]): Span[] {
  const parts = new Map<string, Span>();
  for (const entry of entries) {
    if (entry.type === "log") continue;
    const atMs = Date.parse(entry.at);
    const key = entry.type === "wait" ? entry.wait.id : String(entry.sequence);
    const at = { key, startMs: atMs, endMs: atMs };
    if (entry.type === "attempt") {
      const { attempt, status, durationMs, error, result } = entry;
      const startMs = atMs - durationMs;
      parts.set(key, {
        ...at,
        kind: "attempt",
        title: `Attempt ${attempt}`,
        status,
        startMs,
        error,
        values: { Result: result },
      });
    } else if (entry.type === "call") {
      const { displayName, name, durationMs, error, result } = entry;
      const outcome =
        error === undefined ? { status: "succeeded" } : { status: "failed", error: { name: "", message: error } };
      const values = { Arguments: entry.arguments, Result: result };
      parts.set(key, { ...at, ...outcome, kind: "call", title: displayName ?? name, endMs: atMs + durationMs, values });
    } else if (entry.type === "wait") {
      const { wait, status, by } = entry;
      const state =
        status === "opened"
          ? { status: "waiting", endMs: undefined }
          : { status, startMs: parts.get(key)?.startMs ?? atMs };
      parts.set(key, { ...at, ...state, kind: "wait", title: titleOfWait(wait), by, childRunId: wait.childRunId });
    } else {
      const status = entry.action === "paused" ? "paused" : "resumed";
      parts.set(key, { ...at, kind: "operation", title: OPERATIONS[entry.action], status, by: entry.by });
    }
  }
  return [...parts.values()];
}

export function spansOf(
  run: RunView,
  inputJson: string,
  entries: readonly LogEntryView[],
  titleOfStep: (step: number) => string,
): Span[] {
  const byStep = Map.groupBy(entries, ({ step }) => step);
  if (!byStep.has(run.step)) byStep.set(run.step, []);
  const lastStep = Math.max(...byStep.keys());
  let startMs = Date.parse(run.createdAt);
  // A retry may begin at any step.
  let input = run.retryOf ? undefined : inputJson;
  return [...byStep].flatMap(([step, own]) => {
    const parts = partsOf(own);
    const attempts = parts.filter(({ kind }) => kind === "attempt");
    const isLast = step === lastStep;
    const endedAt = isLast ? run.endedAt : own.findLast(({ type }) => type === "attempt" || type === "wait")?.at;
    const endMs = endedAt ? Date.parse(endedAt) : undefined;
    const result = attempts.at(-1)?.values?.Result;
    const status = isLast ? run.status : "completed";
    const values = { Input: input, Result: result };
    const whole: Span = { key: `step ${step}`, kind: "step", title: titleOfStep(step), status, startMs, endMs, values };
    [startMs, input] = [endMs ?? startMs, result];
    // One attempt that went well says nothing that its step does not.
    const isPlain = attempts.length === 1 && attempts[0]?.status === "succeeded";
    const shown = parts
      .filter(({ kind }) => kind !== "attempt" || !isPlain)
      .map((part) => (part.endMs === undefined && endMs !== undefined ? { ...part, status: "canceled", endMs } : part))
      .sort(
        (one, other) =>
          one.startMs - other.startMs || Number(other.kind === "attempt") - Number(one.kind === "attempt"),
      );
    return [whole, ...shown];
  });
}
