import { MissingSecretError } from "./errors.ts";
import { findHost } from "./host.ts";

export interface SecretOptions {
  label?: string;
  description?: string;
  /** Whether the project is shown as needing it. True by default, unless there is a `default`. */
  required?: boolean;
  /** Used while the secret is unset or empty. It is in the source, so it is no secret itself. */
  default?: string;
}

export type Secrets<Name extends string> = { readonly [Key in Name]: string };

/** Every call of `defineSecrets` so far, for the manifest. */
export const secretDeclarations: { options: unknown; origin: Error }[] = [];

/** Declares the secrets that the code needs. Read one inside a step, as `secrets.NAME`. */
export function defineSecrets<Name extends string>(options: Record<Name, SecretOptions>): Secrets<Name> {
  secretDeclarations.push({ options, origin: new Error() });
  const secrets = {};
  for (const [name, secret] of Object.entries<SecretOptions>(options)) {
    Object.defineProperty(secrets, name, { enumerable: true, get: () => readSecret(name, secret) });
  }
  return secrets as Secrets<Name>;
}

function readSecret(name: string, options: SecretOptions): string {
  const host = findHost();
  if (!host) {
    throw new Error(`The secret ${name} was read outside a run. A deploy has no secrets, so read it inside a step.`);
  }
  const value = host.readSecret(name) || options.default;
  if (value === undefined) throw new MissingSecretError(name, host.isDraft?.());
  return value;
}
