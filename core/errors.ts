// One vocabulary for everything that a caller can be refused. Anything else that is thrown is our own fault.

export const ERROR_STATUS = {
  invalid_json: 400,
  invalid_request: 400,
  unauthenticated: 401,
  invalid_signature: 401,
  forbidden: 403,
  not_found: 404,
  method_not_allowed: 405,
  ref_moved: 409,
  merge_conflict: 409,
  version_moved: 409,
  key_reused: 409,
  run_conflict: 409,
  wrong_state: 409,
  too_large: 413,
  invalid_input: 422,
  build_failed: 422,
  upstream_refused: 424,
  over_limit: 429,
  internal: 500,
  upstream_failed: 502,
  unavailable: 503,
} as const;

export type ErrorCode = keyof typeof ERROR_STATUS;

export interface ErrorBody {
  code: ErrorCode;
  message: string;
  details?: unknown;
}

export class Refusal extends Error {
  override readonly name = "Refusal";
  readonly code: ErrorCode;
  readonly details: unknown;

  constructor({ code, message, details }: ErrorBody) {
    super(message);
    this.code = code;
    this.details = details;
  }

  toJSON(): ErrorBody {
    return { code: this.code, message: this.message, details: this.details };
  }
}

export function refuse(code: ErrorCode, message: string, details?: unknown): never {
  throw new Refusal({ code, message, details });
}

export function invariant(condition: unknown, broken: string): asserts condition {
  if (!condition) throw new Error(`Invariant broken: ${broken}`);
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** How an object answers over RPC, where a thrown class would arrive as a plain error and be logged as a crash. */
export type Answer<Value> = { refusal?: undefined; value: Value } | { refusal: ErrorBody };

export async function answer<Value>(work: () => Value | Promise<Value>): Promise<Answer<Value>> {
  try {
    return { value: await work() };
  } catch (error) {
    if (error instanceof Refusal) return { refusal: error.toJSON() };
    throw error;
  }
}

export function unwrap<Value>(reply: Answer<Value>): Value {
  if (reply.refusal) throw new Refusal(reply.refusal);
  return reply.value;
}

/** null for what is not found. */
export function orNull<Value>(finding: Promise<Value>): Promise<Value | null> {
  return finding.catch((error) =>
    error instanceof Refusal && error.code === "not_found" ? null : Promise.reject(error),
  );
}
