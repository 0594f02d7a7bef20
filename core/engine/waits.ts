// A wait is a pause, a sleep, an approval or a child. A boundary returns one, and its end ends the step. A flow opens
// any number by name, and the end of each becomes a record.
import { cut, exceedsBytes } from "../json.ts";
import { CHILDREN_MAX_DEPTH, KIB, WAITS_MAX_OPEN } from "../limits.ts";
import type { WaitRequest } from "../protocol/calls.ts";
import { objectOf, type StoredValue } from "../values.ts";
import { type Change, closeAttempt, failAttempt, log, succeedStep, wake } from "./change.ts";
import type { WaitAnswer } from "./events.ts";
import type { Wait } from "./run.ts";

/** A run is one row, and these keep it under 2 MB, even at three bytes a character. */
const WAITS_MAX_CHARACTERS = 400 * KIB;
const ASSEMBLED_VALUE_MAX_BYTES = 256 * KIB;

export interface Opening {
  request: WaitRequest;
  name?: string;
  /** A child's. */
  input?: StoredValue;
  state?: StoredValue;
}

export function openWaits(change: Change, openings: Opening[]): void {
  const { run, effects, nowMs } = change;
  const waits = [...(run.waits ?? [])];
  const refused: [Wait, string][] = [];
  let size = openings.length > 0 && waits.length > 0 ? JSON.stringify(waits).length : 0;
  for (const { request, name, input = "null", state } of openings) {
    const { timeoutMs, workflowName, ...described } = request as WaitRequest & {
      timeoutMs?: number;
      workflowName?: string;
    };
    // The number of the log entry that opens it, which no other wait of the run can have.
    const wait: Wait = { id: `wait_${run.sequence + 1}`, name, ...described, state };
    if (timeoutMs !== undefined) wait.untilMs = nowMs + timeoutMs;
    size += name === undefined ? 0 : JSON.stringify(wait).length;
    const problem = problemOf(change, workflowName, waits.length, size);
    if (workflowName && !problem) {
      wait.childRunId = change.newChildId();
      effects.push({ type: "start_child", runId: wait.childRunId, workflowName, input });
    }
    logWait(change, wait, "opened");
    if (problem) refused.push([wait, problem]);
    else waits.push(wait);
    if (wait.signal !== undefined && run.signals?.pending)
      effects.push({ type: "take_signal", signal: wait.signal, waitId: wait.id });
  }
  run.waits = waits.length > 0 ? waits : undefined;
  for (const [wait, message] of refused)
    closeWait(change, wait, { status: "failed", error: { name: "RangeError", message } });
}

function problemOf({ run }: Change, child: string | undefined, openCount: number, size: number): string | undefined {
  if (child && (run.parent?.depth ?? 0) >= CHILDREN_MAX_DEPTH) {
    return `${child} cannot be called: workflows may call each other ${CHILDREN_MAX_DEPTH} deep. Loop in a flow instead.`;
  }
  if (openCount < WAITS_MAX_OPEN && size <= WAITS_MAX_CHARACTERS) return undefined;
  return `A flow may have ${WAITS_MAX_OPEN} waits and children open at once, and fewer with long texts. Await some first.`;
}

export function closeWait(change: Change, wait: Wait, answer: WaitAnswer): void {
  const { run, effects } = change;
  const others = run.waits?.filter(({ id }) => id !== wait.id);
  run.waits = others?.length ? others : undefined;
  logWait(change, wait, answer.status, "by" in answer ? answer.by : undefined);
  wake(change);
  if (wait.name === undefined) {
    endBoundary(change, wait, answer);
    return;
  }
  const value =
    answer.status === "failed"
      ? JSON.stringify({ error: { name: answer.error.name, message: answer.error.message } })
      : objectOf({ value: answerValueOf(change, wait, answer) });
  run.recordSequence = (run.recordSequence ?? 0) + 1;
  effects.push({ type: "put_record", name: wait.name, sequence: run.recordSequence, value });
  if (run.lease) effects.push({ type: "notify", shouldYield: run.lease.isAskedToYield ?? false });
}

function endBoundary(change: Change, wait: Wait, answer: WaitAnswer): void {
  if (answer.status === "failed") {
    failAttempt(change, answer.error, false);
    return;
  }
  if (wait.kind === "child") closeAttempt(change, { status: "succeeded" });
  const value = answerValueOf(change, wait, answer);
  if (!exceedsBytes(value, ASSEMBLED_VALUE_MAX_BYTES)) succeedStep(change, value);
  else
    failAttempt(
      change,
      { name: "RangeError", message: "Too many nested calls each added their state to one result." },
      true,
    );
}

function answerValueOf(
  { nowMs }: Change,
  { kind, state }: Wait,
  answer: Exclude<WaitAnswer, { status: "failed" }>,
): StoredValue {
  if (answer.status === "completed")
    return state === undefined ? answer.result : objectOf({ result: answer.result, state });
  if (kind === "sleep") return objectOf({ state });
  if (kind === "approval") {
    const by = "by" in answer ? JSON.stringify(answer.by) : undefined;
    return objectOf({ approved: String(answer.status === "approved"), by, at: JSON.stringify(new Date(nowMs)), state });
  }
  return objectOf({
    reason: JSON.stringify(answer.status),
    value: "value" in answer ? answer.value : undefined,
    state,
  });
}

function logWait(change: Change, wait: Wait, status: WaitAnswer["status"] | "opened", by?: string): void {
  const { id, kind, name, signal, childRunId, title } = wait;
  const shown = { id, kind, name, signal, childRunId, title: title && cut(title, 200) };
  log(change, {
    type: "wait",
    atMs: change.nowMs,
    wait: shown,
    status: kind === "sleep" && status === "timed_out" ? "completed" : status,
    by,
  });
}
