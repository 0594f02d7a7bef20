import type { Duration } from "./context.ts";
import type { Untyped } from "./json.ts";

export interface Trigger<Kind extends string = string, Payload = unknown, Output = unknown> {
  readonly kind: Kind;
  readonly config: unknown;
  /** Its stack leads the builder to the binding's line. */
  readonly origin?: Error;
  /** For the type checker only. */
  readonly "~types"?: { payload: Payload; output: Output };
}

/**
 * A pattern over a run's input. A primitive matches an equal value, a list any of its members, and an object all of
 * its keys, each a field or a dot path.
 */
export type Where =
  | string
  | number
  | boolean
  | null
  | readonly Where[]
  | { $exists: boolean }
  | { $prefix: string }
  | { $not: Where }
  | { $and: readonly Where[] }
  | { $or: readonly Where[] }
  | { readonly [field: string]: Where };

export interface Filtered {
  /** Only an input that matches starts a run. For a webhook: `{ payload: { body: { type: "invoice.paid" } } }`. */
  where?: Where;
}

export interface ToolConfig {
  /** Tells a model what the tool does and when to use it. */
  description: string;
  /** The workflow's name by default. */
  name?: string;
  /** For people. The workflow's `@displayname` by default. */
  title?: string;
  /** Tells clients that a call changes nothing. */
  readOnly?: boolean;
  /** Whether a call may delete or overwrite, and not only add. True by default, unless it is `readOnly`. */
  destructive?: boolean;
  /** Whether a repeat with the same arguments has no further effect. False by default, unless it is `readOnly`. */
  idempotent?: boolean;
  /** Whether it reaches beyond your own systems, as a web search does. True by default. */
  openWorld?: boolean;
}

export interface PushConfig {
  /** A branch's name, or its start and then "*". Without it, every branch and tag. */
  branch?: string;
}

export interface PushInput {
  /** In full, such as "refs/heads/main". */
  ref: string;
  /** null for a ref that is new. */
  before: string | null;
  /** null for a ref that was deleted. */
  after: string | null;
  /** The id of the member or the token. */
  actor: string;
}

export interface RunFailedConfig {
  /** A workflow's export name. Without it, every other workflow. */
  workflow?: string;
}

export interface FailedRun {
  id: string;
  workflowName: string;
  commitSha: string;
  /** What started it, such as "api", "webhook" or "retry". */
  source: string;
  caller: { kind: string; id: string; externalUserId: string | null };
  correlationKey: string | null;
  /** The step that failed, from 0. */
  step: number;
  attempt: number;
  /** How many runs it is a retry of, one after the other. */
  retryCount: number;
  /** Absent where it is over 16 KiB of JSON. */
  input?: Untyped;
  error: { name: string; message: string; stack?: string };
  createdAt: string;
  endedAt: string;
}

export type ScheduleConfig =
  | {
      /** Minute, hour, day of the month, month and day of the week, as in "0 9 * * MON-FRI", or "@daily" and the like. */
      cron: string;
      /** "UTC", or a name such as "Europe/Berlin". */
      timezone: string;
      /** What a time does while the schedule's earlier run is live. "skip" by default. */
      overlap?: "skip" | "queue" | "allow";
    }
  | {
      /** One instant, with "Z" or an offset, such as "2030-01-31T09:00:00+01:00". */
      at: string;
    };

export interface ScheduleInput {
  /** Names this time of this schedule. */
  activationId: string;
  /** When it was due, as ISO text in UTC. */
  scheduledFor: string;
  /** When it was found to be due, which after downtime is later. */
  firedAt: string;
}

export interface WebhookConfig {
  /** Part of the URL. Workflows that use the same name share the URL. */
  name: string;
  verify?: WebhookVerification;
  /** Requests with which a sender checks the URL. They get an answer, and start no run. */
  respond?: WebhookHandshake | readonly WebhookHandshake[];
  /** Where the sender's id for a delivery is, such as "headers.x-request-id" or "body.event.id". "body" is all of it. */
  deliveryId?: string;
  /** 1 MiB by default, and 25 MiB at most. */
  maxBodyBytes?: number;
  /** Answers the sender with the run's result. Return `httpAnswer(…)` to set more than the body. */
  answer?: {
    /** How long the sender is kept waiting: "2500ms" by default, and "60s" at most. */
    within?: Duration;
    /** Stands for the result when the time is up. Without it, the sender gets 202. */
    fallback?: unknown;
  };
}

export interface WebhookHandshake {
  /** A filter over `{method, headers, query, body}`. */
  when: Where;
  /** The path of the text to send back, such as "body.challenge" or "query.hub.challenge". */
  echo: string;
  /** For a handshake that carries a token in place of the signature. */
  token?: SharedToken;
}

export type WebhookVerification = PresetVerification | MetaVerification | HmacVerification | TokenVerification;

interface PresetVerification {
  /** "standard" is Standard Webhooks and Svix. */
  scheme: "github" | "slack" | "stripe" | "shopify" | "standard" | "linear" | "twilio" | "discord" | "zoom" | "gitlab";
  /** The name of a project secret, not its value. For Discord it holds the application's public key. */
  secret: string;
}

interface MetaVerification {
  scheme: "meta";
  /** The name of the project secret that holds the app secret. */
  secret: string;
  /** The name of the project secret that holds the verify token. */
  verifyToken: string;
}

type SharedToken = {
  /** The name of a project secret, not its value. */
  secret: string;
  /** What comes before the token, such as "Bearer ". */
  prefix?: string;
} & ({ header: string; query?: undefined } | { query: string; header?: undefined });

type TokenVerification = { scheme: "token" } & SharedToken;

interface HmacVerification {
  scheme: "hmac";
  /** The name of a project secret, not its value. */
  secret: string;
  /** The header that holds the signature. */
  header: string;
  /** "sha256" by default. */
  algorithm?: "sha256" | "sha1" | "sha512";
  /** Of the signature. "hex" by default. */
  encoding?: "hex" | "base64";
  /** What comes before the signature, such as "sha256=". */
  prefix?: string;
  /** Splits a header that holds several signatures. Any one may match. */
  separator?: string;
  /** "utf8" by default. */
  secretEncoding?: "utf8" | "base64" | "hex";
  /** Removed from the secret before it is decoded, such as "whsec_". */
  secretPrefix?: string;
  /** What is signed: a template of `{body}`, `{timestamp}` and `{header:NAME}`. "{body}" by default. */
  content?: string;
  /** Refuses a request whose time is off by more than `toleranceSeconds`, 300 by default. */
  timestamp?: { header: string; prefix?: string; separator?: string; toleranceSeconds?: number };
}

// No JSDoc here: it would be copied into the schema of every workflow that takes a webhook.
export interface WebhookInput<Body = Untyped> {
  source: "webhook";
  payload: {
    name: string;
    headers: Record<string, string>;
    query: Record<string, string | string[]>;
    contentType: string | null;
    body: Body;
    bodyBase64?: string;
  };
}

/** Only the author knows what the sender sends, so any body, header names and query fit. */
export type WebhookPayload = { source: "webhook"; payload: Record<keyof WebhookInput["payload"], Untyped> };
