import { z } from "zod";
import { WEBHOOK_BODY_MAX_BYTES } from "../limits.ts";
import { SecretName } from "../names.ts";
import { whereOver } from "../triggers/where.ts";

const HeaderName = z.string().regex(/^[\w!#$%&'*+.^`|~-]+$/, "must be a header name");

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

export const Verification = z.discriminatedUnion("scheme", [
  HmacScheme,
  z.strictObject({ scheme: z.literal("github"), secret: SecretName }),
]);
export type Verification = z.infer<typeof Verification>;

export const WebhookConfig = z.strictObject({
  name: z.string().regex(/^[A-Za-z0-9][\w.-]{0,63}$/, "must be 1 to 64 letters, digits, dots, dashes or underscores"),
  verify: Verification.optional(),
  deliveryId: z
    .string()
    .regex(/^(?:headers|query|body)\..+$/, 'must be a path such as "headers.x-request-id" or "body.event.id"')
    .optional(),
  maxBodyBytes: z.int().min(1).max(WEBHOOK_BODY_MAX_BYTES).optional(),
  where: whereOver(["source", "payload"], '{ payload: { body: { type: "invoice.paid" } } }').optional(),
});
export type WebhookConfig = z.infer<typeof WebhookConfig>;
