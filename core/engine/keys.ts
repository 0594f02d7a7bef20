// Keys are stored as JSON, since SQLite would change half a surrogate pair and so join two of them.
import { refuse } from "../errors.ts";
import { valueAtPath } from "../json.ts";
import { KEY_MAX_CHARACTERS, RECEIPT_LIFETIME_MS } from "../limits.ts";
import type { WorkflowManifest } from "../manifest.ts";
import type { NewRun, Run } from "./run.ts";
import type { KeyStore, ShardStore } from "./store.ts";

export function correlationKeyOf(workflowName: string, correlationKey: string): string {
  return JSON.stringify([workflowName, correlationKey]);
}

export function debounceKeyOf({
  workflowName,
  correlationKey,
  debounceKey,
}: Pick<NewRun, "workflowName" | "correlationKey" | "debounceKey">): string {
  return JSON.stringify([workflowName, correlationKey ?? null, debounceKey]);
}

export function holdersOfKey({ keys }: ShardStore, workflowName: string, correlationKey: string): string[] {
  return keys.holdersOf(correlationKeyOf(workflowName, correlationKey), Number.MAX_SAFE_INTEGER);
}

/** The oldest run with that key that is not just cleaning up. */
export function holderOfKey(store: ShardStore, workflowName: string, correlationKey: string): Run | undefined {
  const key = correlationKeyOf(workflowName, correlationKey);
  for (let seen = 0, limit = 1; ; seen = limit, limit *= 16) {
    const runIds = store.keys.holdersOf(key, limit);
    for (const runId of runIds.slice(seen)) {
      const run = store.get(runId);
      if (!run?.ending) return run;
    }
    if (runIds.length < limit) return undefined;
  }
}

/** Undefined where a path has no value. Several values are joined as a JSON array. */
export function keyAt(paths: string[], input: unknown, setting: string): string | undefined {
  const parts = paths.map((path) => {
    const value =
      valueAtPath(input, path) ??
      valueAtPath(
        input,
        path.replace(/(?<=\bheaders\.).*/, (name) => name.toLowerCase()),
      );
    if (typeof value === "object" && value !== null)
      refuse("invalid_input", `${setting} is input.${path}, which must be text or a number.`);
    return value === undefined || value === null || value === "" ? undefined : String(value);
  });
  if (parts.includes(undefined)) return undefined;
  const key = parts.length === 1 ? String(parts[0]) : JSON.stringify(parts);
  if (key.length > KEY_MAX_CHARACTERS)
    refuse("invalid_input", `${setting} gives a key of over ${KEY_MAX_CHARACTERS} characters.`);
  return key;
}

/** The keys that a workflow's settings take from an input. One that the caller gives comes first. */
export function keysOfInput(
  { concurrency, debounce }: Pick<WorkflowManifest, "concurrency" | "debounce">,
  input: unknown,
  given: string | undefined,
): Pick<NewRun, "correlationKey" | "debounceKey"> {
  return {
    correlationKey: given ?? (concurrency?.key && keyAt(concurrency.key, input, "concurrency.key")),
    debounceKey: debounce && (debounce.key ? keyAt(debounce.key, input, "debounce.key") : ""),
  };
}

export interface ReceiptRequest {
  key: string;
  digest: string | null;
}

/** Does `work` once for a key, and gives its answer again for a repeat. A refusal leaves no receipt. */
export function once<Answer>(
  keys: KeyStore,
  receipt: ReceiptRequest | undefined,
  nowMs: number,
  work: () => Answer,
  /** Whether an earlier answer was to the same addressee. */
  isForThis: (answer: Answer) => boolean = () => true,
): Answer {
  if (!receipt) return work();
  const earlier = keys.receipt(receipt.key);
  if (earlier && earlier.expiresAtMs > nowMs && isForThis(JSON.parse(earlier.answer))) {
    if (earlier.digest === receipt.digest) return JSON.parse(earlier.answer);
    refuse("key_reused", "That idempotency key was used for a request with other content. Use a new key.");
  }
  const answer = work();
  keys.saveReceipt(receipt.key, {
    digest: receipt.digest,
    answer: JSON.stringify(answer),
    expiresAtMs: nowMs + RECEIPT_LIFETIME_MS,
  });
  return answer;
}
