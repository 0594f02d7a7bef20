import * as z from "zod";

export const SecretName = z
  .string()
  .regex(
    /^[A-Za-z_]\w{0,127}$/,
    "must be the name of a secret, such as API_KEY: up to 128 letters, digits and underscores",
  );

export const WorkflowName = z
  .string()
  .regex(/^[$_\p{ID_Start}][$\p{ID_Continue}]{0,127}$/u, "must be an export name of up to 128 characters");

export const RegionId = z.string().regex(/^[a-z][a-z0-9-]{0,19}$/, "must be 1 to 20 small letters, digits or dashes");

/** Addresses under .invalid stand in for people who have none. */
export const Email = z
  .string()
  .trim()
  .toLowerCase()
  .max(254)
  .regex(z.regexes.email, "must be an email address")
  .regex(/(?<!\.invalid)$/, "must be an address that mail can reach");

/** Text for people that Postgres can hold: it refuses NUL, and would change half a surrogate pair. */
export const DisplayName = z
  .string()
  .trim()
  .min(1)
  .max(200)
  .regex(/^[^\p{Cc}\p{Cs}]*$/u, "must not hold control characters or half a surrogate pair");
