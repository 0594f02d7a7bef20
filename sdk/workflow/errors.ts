import { FATAL_ERROR } from "../../core/bundle.ts";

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

  constructor(secretName: string) {
    super(`The secret ${secretName} is not set. Set it with: foldwork secrets set ${secretName}`);
    this.secretName = secretName;
  }
}
