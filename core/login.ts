// What `foldwork login` and the server say to each other: OAuth's code flow with PKCE, for a native app (RFC 8252).
import { createHash } from "node:crypto";
import { z } from "zod";
import { DisplayName } from "./names.ts";

export const LOGIN_APPROVAL_PATH = "/sign-in/command-line";
export const LOGIN_TOKEN_PATH = "/sign-in/command-line/token";

export const LoginRequest = z.object({
  redirect_uri: z
    .string()
    .regex(/^http:\/\/127\.0\.0\.1:\d{1,5}\/callback$/, "must be http://127.0.0.1:PORT/callback")
    .refine(URL.canParse, "must name a port"),
  state: z.string().regex(/^[\w-]{16,128}$/),
  code_challenge: z.string().regex(/^[\w-]{43}$/),
  code_challenge_method: z.literal("S256"),
  /** What the token will be listed as. */
  name: DisplayName,
  organization: z.string().max(100).optional(),
});
export type LoginRequest = z.infer<typeof LoginRequest>;

export const LoginExchange = z.object({ code: z.string().max(200), code_verifier: z.string().min(43).max(128) });

export const LoginGrant = z.object({ id: z.string(), token: z.string() });
export type LoginGrant = z.infer<typeof LoginGrant>;

export function challengeOf(verifier: string): string {
  return createHash("sha256").update(verifier).digest("base64url");
}
