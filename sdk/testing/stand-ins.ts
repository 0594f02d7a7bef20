// A test's own answers to the calls that the server would make.
import { type Answer, type ErrorCode, messageOf } from "../../core/errors.ts";
import type { Call } from "../../core/protocol/calls.ts";
import type { Untyped } from "../workflow/json.ts";

/** One that throws refuses its call, with the error's `code` if it has one. */
export type StandIns = Record<string, (args: Untyped) => unknown>;

export async function answerOfStandIn(
  standIns: StandIns,
  { operation, input }: Call & { type: "host" },
): Promise<Answer<string>> {
  const fields = JSON.parse(input);
  const isConnection = operation === "connections.call";
  const name = isConnection
    ? `connections.${fields.alias}.${fields.action}`
    : `${operation.startsWith("documents.") ? "" : "host."}${operation}`;
  const standIn = standIns[name];
  // Not "not_found", which code that reads a document often catches and carries on from.
  if (!standIn)
    return {
      refusal: { code: "invalid_request", message: `Give the test engine a stand-in for it, as calls["${name}"].` },
    };
  try {
    return { value: JSON.stringify((await standIn(isConnection ? fields.args : fields)) ?? null) };
  } catch (error) {
    const { code = "unavailable", details } = Object(error) as { code?: ErrorCode; details?: unknown };
    return { refusal: { code, message: messageOf(error), details } };
  }
}
