import { z } from "zod";
import { WEBHOOK_BODY_MAX_BYTES } from "../limits.ts";
import { SecretName } from "../names.ts";
import { whereOver } from "../triggers/where.ts";
import { AnswerConfig } from "./answer.ts";

export const HeaderName = z.string().regex(/^[\w!#$%&'*+.^`|~-]+$/, "must be a header name");

export const HmacScheme = z
  .strictObject({
    scheme: z.literal("hmac"),
    secret: SecretName,
    header: HeaderName,
    algorithm: z.enum(["sha256", "sha1", "sha512"]).default("sha256"),
    encoding: z.enum(["hex", "base64"]).default("hex"),
    prefix: z.string().default(""),
    separator: z.string().min(1).optional(),
    secretEncoding: z.enum(["utf8", "base64", "hex"]).default("utf8"),
    secretPrefix: z.string().default(""),
    content: z
      .string()
      .includes("{body}", "must include {body}, or the signature would not cover the request")
      .regex(/^(?:[^{]|\{(?:body|timestamp|header:[\w-]+)\})*$/, "may use only {body}, {timestamp} and {header:NAME}")
      .default("{body}"),
    timestamp: z
      .strictObject({
        header: HeaderName,
        prefix: z.string().default(""),
        separator: z.string().min(1).optional(),
        toleranceSeconds: z.number().positive().default(300),
      })
      .optional(),
  })
  .refine((scheme) => scheme.timestamp || !scheme.content.includes("{timestamp}"), {
    path: ["timestamp"],
    message: "must say which header holds the {timestamp} that content uses",
  });
export type HmacScheme = z.infer<typeof HmacScheme>;

const tokenFields = {
  secret: SecretName,
  header: HeaderName.optional(),
  query: z.string().min(1).optional(),
  prefix: z.string().default(""),
};

function isInOnePlace({ header, query }: { header?: string; query?: string }): boolean {
  return (header === undefined) !== (query === undefined);
}

const ONE_PLACE = "must name either the header or the query parameter that holds the token";

export const SharedToken = z.strictObject(tokenFields).refine(isInOnePlace, ONE_PLACE);
export type SharedToken = z.infer<typeof SharedToken>;

const PresetName = z.enum([
  "github",
  "slack",
  "stripe",
  "shopify",
  "standard",
  "linear",
  "twilio",
  "discord",
  "zoom",
  "gitlab",
]);

export const Verification = z.discriminatedUnion("scheme", [
  HmacScheme,
  z.strictObject({ scheme: z.literal("token"), ...tokenFields }).refine(isInOnePlace, ONE_PLACE),
  z.strictObject({ scheme: PresetName, secret: SecretName }),
  z.strictObject({ scheme: z.literal("meta"), secret: SecretName, verifyToken: SecretName }),
]);
export type Verification = z.infer<typeof Verification>;
export type PresetName = Exclude<Verification["scheme"], "hmac" | "token">;

function requestPath(...examples: string[]): z.ZodString {
  return z
    .string()
    .regex(/^(?:body|(?:headers|query|body)\..+)$/, `must be a path such as "${examples.join('" or "')}"`);
}

const Handshake = z.strictObject({
  when: whereOver(["method", "headers", "query", "body"], '{ body: { type: "verification" } }'),
  echo: requestPath("body.challenge", "query.hub.challenge"),
  token: SharedToken.optional(),
});

export const WebhookConfig = z.strictObject({
  name: z.string().regex(/^[A-Za-z0-9][\w.-]{0,63}$/, "must be 1 to 64 letters, digits, dots, dashes or underscores"),
  verify: Verification.optional(),
  respond: z.preprocess((given) => [given].flat(), z.array(Handshake).max(20)).optional(),
  deliveryId: requestPath("headers.x-request-id", "body.event.id").optional(),
  maxBodyBytes: z.int().min(1).max(WEBHOOK_BODY_MAX_BYTES).optional(),
  answer: AnswerConfig.optional(),
  where: whereOver(["source", "payload"], '{ payload: { body: { type: "invoice.paid" } } }').optional(),
});
export type WebhookConfig = z.infer<typeof WebhookConfig>;

/** The names of the project's secrets that checking a request needs. */
export function secretNamesOf({ verify, respond = [] }: WebhookConfig): string[] {
  return [
    verify?.secret,
    verify?.scheme === "meta" ? verify.verifyToken : undefined,
    ...respond.map(({ token }) => token?.secret),
  ].filter((name) => name !== undefined);
}
