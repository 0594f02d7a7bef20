// What a connection keeps sealed. No operation gives any of it back.
import { z } from "zod";
import { refuse } from "../errors.ts";
import { KIB } from "../limits.ts";
import type { Auth } from "./settings.ts";

const Text = z.string().max(16 * KIB);

/** It travels in a header. */
export const Token = Text.regex(
  /^[!-~]([ -~]*[!-~])?$/,
  "must be printable ASCII, with no space or line break around it",
);

const GitHubId = z.union([z.number().int().positive(), z.string().regex(/^\w[\w.]{0,99}$/, "must be an id")]);

export const Credential = z
  .strictObject({
    key: Token,
    username: Text.regex(/^[^:]+$/, "must not be empty or hold a colon"),
    password: Text,
    clientId: Token,
    clientSecret: Token,
    accessToken: Token,
    refreshToken: Token,
    expiresAt: z.iso.datetime({ offset: true }).describe("Of the access token"),
    appId: GitHubId,
    privateKey: Text.describe("In PEM"),
    installationId: GitHubId,
  })
  .partial();
export type Credential = z.infer<typeof Credential>;

const FIELDS: Record<Auth["type"], (keyof Credential)[]> = {
  none: [],
  bearer: ["key"],
  header: ["key"],
  query: ["key"],
  basic: ["username", "password"],
  oauth2: ["clientId", "clientSecret", "accessToken", "refreshToken", "expiresAt"],
  github_app: ["appId", "privateKey", "installationId"],
};

export function checkFields(name: string, { type }: Auth, credential: Credential): void {
  const given = Object.keys(credential) as (keyof Credential)[];
  const stray = given.find((field) => !FIELDS[type].includes(field));
  const takes = `The credential of ${name}, with auth of type ${type}, takes ${FIELDS[type].join(", ") || "nothing"}`;
  if (stray) refuse("invalid_request", `${takes}, and no ${stray}.`);
  if (given.length === 0) refuse("invalid_request", `${takes}, but is empty. To remove it, give null.`);
}

/** The part that identifies the application and opens no account, which connections under an alias may share. */
export function applicationOf(auth: Auth, { clientId, clientSecret, appId, privateKey }: Credential): Credential {
  if (auth.type === "github_app") return { appId, privateKey };
  return auth.type === "oauth2" && auth.grant === "authorization_code" ? { clientId, clientSecret } : {};
}

/** In words that complete "It has no …". */
export function lackOf(auth: Auth, credential: Credential): string | undefined {
  if (auth.type === "oauth2" && auth.grant === "authorization_code") {
    if (!credential.clientId) return "clientId in its credential";
    return credential.accessToken || credential.refreshToken ? undefined : "tokens yet. Authorize it";
  }
  const needed: (keyof Credential)[] =
    auth.type === "oauth2" ? ["clientId", "clientSecret"] : auth.type === "basic" ? ["username"] : FIELDS[auth.type];
  const missing = needed.filter((field) => credential[field] === undefined);
  return missing.length > 0 ? `${missing.join(" or ")} in its credential` : undefined;
}

/** What one request carries of a credential. */
export interface Proof {
  place: "header" | "query";
  name: string;
  value: string;
  /** To mask in the answer. */
  secrets: string[];
}

export function basicProof(username: string, password: string): Proof {
  const encoded = Buffer.from(`${username}:${password}`).toString("base64");
  // Many APIs take their key as the user name, with no password or a dummy such as "X" or "api_token".
  const isKey =
    password === "" || (username.length >= 16 && username.length > password.length && !username.includes("@"));
  const secrets = [encoded, password, ...(isKey ? [username] : [])];
  return { place: "header", name: "authorization", value: `Basic ${encoded}`, secrets };
}

export function proofOf(
  auth: Auth,
  { key = "", username = "", password = "", accessToken }: Credential,
): Proof | undefined {
  if (auth.type === "none") return undefined;
  if (auth.type === "basic") return basicProof(username, password);
  if (auth.type === "query") return { place: "query", name: auth.name, value: key, secrets: [key] };
  if (auth.type === "header")
    return { place: "header", name: auth.name, value: (auth.prefix ?? "") + key, secrets: [key] };
  const token = accessToken ?? key;
  return { place: "header", name: "authorization", value: `Bearer ${token}`, secrets: [token] };
}
