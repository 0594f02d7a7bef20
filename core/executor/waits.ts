// Turns an author's arguments into waits that the shard will take. Boundaries and flows share them.
import type { Bundle } from "../bundle.ts";
import { WaitRequest } from "../protocol/calls.ts";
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

export function approvalOf({ title, details, approvers, timeout }: WaitOptions): WaitRequest {
  const timeoutMs = timeoutMsOf(timeout, "approval");
  return checked(WaitRequest, { kind: "approval", title, details, approvers, timeoutMs }, "approval");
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
