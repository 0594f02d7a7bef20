// Turns an author's arguments into waits that the shard will take. Boundaries and flows share them.
import type { Bundle } from "../bundle.ts";
import { APPROVAL_TEXT_MAX_CHARACTERS, WaitRequest } from "../protocol/calls.ts";
import { checked, durationMsOf, fatal } from "./settings.ts";

/** Unchecked, since types do not hold at run time. */
export type WaitOptions = Record<string, unknown>;

function timeoutMsOf(timeout: unknown, what: string): number | undefined {
  return timeout === undefined ? undefined : durationMsOf(timeout, `${what}.timeout`);
}

export function pauseOf({ signal, timeout }: WaitOptions, what: string): WaitRequest {
  return checked(WaitRequest, { kind: "pause", signal, timeoutMs: timeoutMsOf(timeout, what) }, what);
}

export function sleepOf(duration: unknown): WaitRequest {
  return { kind: "sleep", timeoutMs: durationMsOf(duration, "The length of a sleep") };
}

/** Its text is for people to read, and goes to the log and the audit log. */
export function approvalOf(
  { title, details, approvers, timeout }: WaitOptions,
  masker: { mask(text: string): string },
): WaitRequest {
  const timeoutMs = timeoutMsOf(timeout, "approval");
  // A label can be longer than the value that it hides, which must not push a text past the limit.
  const shown = (text: unknown): unknown =>
    typeof text === "string" && text.length <= APPROVAL_TEXT_MAX_CHARACTERS
      ? masker.mask(text).slice(0, APPROVAL_TEXT_MAX_CHARACTERS).toWellFormed()
      : text;
  return checked(
    WaitRequest,
    { kind: "approval", title: shown(title), details: shown(details), approvers, timeoutMs },
    "approval",
  );
}

export function childOf(workflow: unknown, { workflows }: Bundle): WaitRequest {
  const { options } = Object(workflow);
  const workflowName = Object.keys(workflows).find((name) => workflows[name] === options);
  if (workflowName !== undefined) return { kind: "child", workflowName };
  const message = options
    ? "The workflow that was called is not exported, so it has no name. Export it from a file under .work/workflows/."
    : "What was called is not a workflow. Give the value that defineWorkflow returned.";
  throw fatal(new TypeError(message));
}
