// The operations as workflow code calls them: those of its own project that take and give JSON.
import { type Answer, refuse } from "../../core/errors.ts";
import { exceedsBytes } from "../../core/json.ts";
import { formatBytes, VALUE_MAX_BYTES } from "../../core/limits.ts";
import { isForWorkflows } from "../../core/operations/contract.ts";
import { allOperations } from "../../core/operations/index.ts";
import type { HostCall } from "../../core/protocol/host-calls.ts";
import type { Env } from "../../durable-objects/env.ts";
import { credentialOfRun } from "../access/run-credential.ts";
import { errorBodyOf } from "../http/route.ts";
import { invoke } from "./invoke.ts";

const CONTRACTS = new Map(
  allOperations
    .filter(({ contract }) => isForWorkflows(contract))
    .map(({ group, action, contract }) => [`${group}.${action}`, contract]),
);

/** The executor gives each of its calls an idempotency key. */
const REPEATABLE = ["sessions.deliver"];

function fieldsOf(json: string): object {
  try {
    const fields: unknown = JSON.parse(json);
    if (typeof fields === "object" && fields !== null && !Array.isArray(fields)) return fields;
  } catch {
    // Only a sandbox that has been tampered with sends what is not JSON.
  }
  refuse("invalid_request", "Its arguments must be one object.");
}

export async function answerHostCall(env: Env, call: HostCall): Promise<Answer<string>> {
  try {
    const { projectId, operation, input, isRepeat } = call;
    const contract =
      CONTRACTS.get(operation) ?? refuse("not_found", `There is no operation ${operation} that a workflow can call.`);
    if (isRepeat && contract.method !== "GET" && !REPEATABLE.includes(operation))
      refuse(
        "unavailable",
        "The server restarted during this call, which may have taken effect. It was not made again.",
      );
    const output = await invoke(contract, { env, projectId, credential: credentialOfRun(env, call) }, () =>
      fieldsOf(input),
    );
    const value = JSON.stringify(output ?? null);
    if (exceedsBytes(value, VALUE_MAX_BYTES))
      refuse("too_large", `Its result is larger than the limit of ${formatBytes(VALUE_MAX_BYTES)} of JSON.`);
    return { value };
  } catch (error) {
    return { refusal: errorBodyOf(error) };
  }
}
