// `host`, `documents` and `connections`: three spellings of a call of one of the platform's operations.
import type { ErrorBody } from "../errors.ts";
import { valueTextOf } from "./outcome.ts";
import { fatal } from "./settings.ts";
import type { StepHost } from "./step-host.ts";

/** Only these may go differently the next time. The others skip the step's retries. */
const PASSING_CODES = new Set<string>([
  "unavailable",
  "internal",
  "over_limit",
  "ref_moved",
  "version_moved",
  "upstream_failed",
]);

export interface HostRequest {
  /** As the author spelled it. */
  label: string;
  operation: string;
  input: string;
}

export class HostCallError extends Error {
  override readonly name = "HostCallError";
  readonly code: string;
  readonly details: unknown;

  constructor(label: string, { code, message, details }: ErrorBody) {
    super(`${label}: ${message}`);
    this.code = code;
    this.details = details;
    if (!PASSING_CODES.has(code)) fatal(this);
  }
}

/** Has a member of every name, but for those that `await` and JSON look for. */
function ofEveryName(member: (name: string) => unknown): object {
  return new Proxy(
    {},
    { get: (_, name) => (typeof name === "string" && name !== "then" && name !== "toJSON" ? member(name) : undefined) },
  );
}

export type Surface = "host" | "documents" | "connections";

export function surfaceOf(surface: Surface, make: (request: HostRequest, options: unknown) => unknown): object {
  const method =
    (label: string, operation: string, wrap = (args: unknown): unknown => args) =>
    (args: unknown, options: unknown): unknown =>
      make({ label, operation, input: valueTextOf(wrap(args ?? {}), "arguments") }, options);
  if (surface === "documents") return ofEveryName((action) => method(`documents.${action}`, `documents.${action}`));
  if (surface === "connections") {
    return ofEveryName((alias) =>
      ofEveryName((action) =>
        method(`connections.${alias}.${action}`, "connections.call", (args) => ({ alias, action, args })),
      ),
    );
  }
  return ofEveryName((name) => {
    const group = name.replace(/^catamorphic\./, "");
    return ofEveryName((action) => method(`host.${group}.${action}`, `${group}.${action}`));
  });
}

export async function callHost(host: StepHost, { label, operation, input }: HostRequest): Promise<unknown> {
  const reply = await host.call({ type: "host", operation, input });
  if (reply.refusal) throw new HostCallError(label, reply.refusal);
  return JSON.parse(reply.value);
}

/**
 * For the calls of one try at a callback, whose `scope` is the same for each try. A message to an agent gets a key
 * from its place among those to its session, so a retry sends none twice, whatever it now says.
 */
export function keyedIn<Result>(scope: string, call: (request: HostRequest) => Result): typeof call {
  let counts: Map<string, number> | undefined;
  return (request) => {
    if (request.operation !== "sessions.deliver") return call(request);
    const fields = Object(JSON.parse(request.input)) as Record<string, unknown>;
    if (fields.idempotencyKey !== undefined) return call(request);
    const address = JSON.stringify([fields.key, fields.sessionId]);
    counts ??= new Map();
    const count = counts.get(address) ?? 0;
    counts.set(address, count + 1);
    return call({ ...request, input: JSON.stringify({ ...fields, idempotencyKey: `${count} ${address} ${scope}` }) });
  };
}

/** What `context.now` holds: calls that are made in place, and can be awaited. */
export function inPlace(call: (request: HostRequest) => Promise<unknown>): Record<Surface, object> {
  return {
    host: surfaceOf("host", call),
    documents: surfaceOf("documents", call),
    connections: surfaceOf("connections", call),
  };
}
