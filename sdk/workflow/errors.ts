import { FATAL_ERROR, RETRY_AFTER_MS } from "../../core/bundle.ts";

/** Fails the run at once, whatever attempts the step has left. */
export class FatalError extends Error {
  static {
    Object.defineProperties(FatalError.prototype, {
      name: { value: "FatalError", writable: true },
      [FATAL_ERROR]: { value: true },
    });
  }
}

/** Thrown on reading a secret that is unset or empty and has no default. */
export class MissingSecretError extends Error {
  override name = "MissingSecretError";
  readonly secretName: string;

  constructor(secretName: string, isDraft = false) {
    super(
      isDraft
        ? `A test run of a draft gets no secrets. Give ${secretName} a default in defineSecrets, or publish and deploy.`
        : `The secret ${secretName} is not set. Set it with: foldwork secrets set ${secretName}`,
    );
    this.secretName = secretName;
  }
}

export interface RateLimitedError extends Error {
  readonly name: "RateLimitedError";
  readonly retryAfterMs: number;
}

/** Throw or return this when a provider says to slow down. It blocks the step's buckets, and uses no attempt. */
export function rateLimited({ retryAfterMs }: { retryAfterMs: number }): RateLimitedError {
  return Object.assign(new Error(`Rate limited for ${retryAfterMs} ms.`), {
    name: "RateLimitedError" as const,
    retryAfterMs,
    [RETRY_AFTER_MS]: retryAfterMs,
  });
}
