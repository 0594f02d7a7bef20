// The Worker's part: it checks what a test asks for as the API would.
import type { Caller } from "../../core/caller.ts";
import type { ReceiptRequest } from "../../core/engine/keys.ts";
import { sendSignal } from "../../core/engine/signals.ts";
import { refuse } from "../../core/errors.ts";
import { checked } from "../../core/executor/settings.ts";
import { digestOf, inputText } from "../../core/input-text.ts";
import { SIGNAL_MAX_BYTES } from "../../core/limits.ts";
import { Key, type SignalReceipt } from "../../core/operations/runs.ts";
import type { Project } from "./project.ts";

export interface SignalOptions {
  /** Give this, or `runId`, or both. */
  correlationKey?: string;
  /** Only this run may get it. */
  runId?: string;
  signal: string;
  value?: unknown;
  idempotencyKey?: string;
}

export function callerOf(given: Partial<Caller> = {}): Caller {
  return { kind: "member", id: "tester", externalUserId: null, roles: [], grants: {}, ...given };
}

export function receiptOf(scope: unknown[], key: string | undefined, content: unknown): ReceiptRequest | undefined {
  if (key === undefined) return undefined;
  return { key: JSON.stringify([...scope, checked(Key, key, "idempotencyKey")]), digest: digestOf(content) };
}

export async function signal(project: Project, workflowName: string, options: SignalOptions): Promise<SignalReceipt> {
  const { correlationKey, runId, idempotencyKey } = options;
  if (correlationKey === undefined && runId === undefined)
    refuse("invalid_request", "Give a correlationKey or a runId.");
  const signal = checked(Key, options.signal, "signal");
  const value = inputText(options.value, SIGNAL_MAX_BYTES, "value");
  const receipt = receiptOf(["signal", workflowName, correlationKey, runId], idempotencyKey, [signal, options.value]);
  const request = { workflowName, correlationKey, runId, signal, value, receipt };
  return project.change((shard, nowMs) => sendSignal(shard, request, nowMs));
}
