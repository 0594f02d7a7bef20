// A connection's settings say where its credential goes and what can be done with it. "crm/acme" takes each setting
// that it lacks from "crm", so an API is described once for any number of customers.
import { z } from "zod";
import { isPart } from "../access/role.ts";
import { ToolPolicy } from "../access/tool-policy.ts";
import { CONNECTION_CALL_MAX_MS } from "../limits.ts";

export const ConnectionName = z
  .string()
  .max(500)
  .refine(
    (name) => /^[\w-]{1,64}(\/|$)/.test(name) && name.split("/").every(isPart),
    'must be an alias of up to 64 letters, digits, dashes or underscores, or a name under one, such as "crm/acme"',
  );

/** `{name}`, or in a path `{name*}`, which may hold slashes. */
export const PLACEHOLDER = /\{([A-Za-z_][\w-]*)(\*?)\}/g;

export const HeaderValue = z.string().regex(/^[\t -~]*$/, "must be printable ASCII on one line");

const HeaderName = z
  .string()
  .regex(/^[\w!#$%&'*+.^`|~-]{1,100}$/, "must be the name of a header")
  .refine(
    (name) => !/^(host|connection|content-length|transfer-encoding|upgrade|expect|te|accept-encoding)$/i.test(name),
    "is a header that the gateway sets itself",
  );

const Url = z
  .string()
  .max(2000)
  .refine((text) => URL.parse(text)?.hash === "", "must be a whole URL, with no #fragment");

const Parameters = z.record(z.string().min(1), z.string());

const Path = z
  .string()
  .max(2000)
  .refine(
    (path) => /^(\/[^?#\\{}\s\p{Cc}]*)?$/u.test(path.replace(PLACEHOLDER, "x")) && !/\/(\.|%2e){1,2}(\/|$)/i.test(path),
    'must be a path such as "/contacts/{id}", with no query and no ".."',
  );

export const HttpOperation = z.strictObject({
  method: z.enum(["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"]).default("GET"),
  path: Path,
  description: z.string().max(2000).optional(),
  query: Parameters.optional().describe("Values may hold an {argument}"),
  headers: z.record(HeaderName, HeaderValue).optional().describe("Values may hold an {argument}"),
  otherArguments: z.array(z.string()).optional().describe("The only ones taken, beside those in braces"),
  body: z.string().optional().describe("The argument that is the whole body"),
  format: z.enum(["json", "form", "text"]).optional().describe("Of the body. The default is json"),
  result: z.enum(["body", "response"]).optional().describe("With response, a call gives {status, headers, body}"),
});
export type HttpOperation = z.infer<typeof HttpOperation>;

const OAuth = z.strictObject({
  type: z.literal("oauth2"),
  grant: z.enum(["authorization_code", "client_credentials"]).default("authorization_code"),
  tokenUrl: Url,
  authorizeUrl: Url.optional().describe("Not needed where tokens are pasted"),
  redirectUrl: Url.optional().describe("A page of your own, in place of this server's /connections/callback"),
  issuer: Url.optional().describe(
    "What the provider's `iss` must be. The default is any on the origin of authorizeUrl",
  ),
  scopes: z.array(z.string()).optional(),
  clientAuthentication: z.enum(["body", "basic"]).default("body"),
  authorizeParameters: Parameters.optional(),
  tokenParameters: Parameters.optional(),
});
export type OAuth = z.infer<typeof OAuth>;

export const Auth = z.discriminatedUnion("type", [
  z.strictObject({ type: z.enum(["none", "bearer", "basic", "github_app"]) }),
  z.strictObject({ type: z.literal("header"), name: HeaderName, prefix: HeaderValue.optional() }),
  z.strictObject({ type: z.literal("query"), name: z.string().min(1).max(100) }),
  OAuth,
]);
export type Auth = z.infer<typeof Auth>;

const ActionName = z.string().regex(/^[\w.-]{1,128}$/, "must be 1 to 128 letters, digits, dots, dashes or underscores");

/** What a tool policy calls the git traffic of a connection that has a `gitUrl`. */
export const GIT_ACTIONS = ["git.fetch", "git.push"] as const;
export type GitAction = (typeof GIT_ACTIONS)[number];

export function isGitAction({ gitUrl }: Settings, action: string | undefined): boolean {
  return gitUrl !== undefined && GIT_ACTIONS.some((name) => name === action);
}

export const Kind = z.enum(["http", "mcp", "github"]);

const SETTINGS = {
  description: z.string().max(2000),
  kind: Kind.describe("The default is http. With github, it also serves repositories and pull requests"),
  baseUrl: Url,
  gitUrl: Url.describe("The credential also serves for git, with the repositories under this URL"),
  auth: Auth,
  headers: z
    .record(HeaderName, HeaderValue)
    .refine(
      (headers) => !Object.keys(headers).some((name) => name.toLowerCase() === "authorization"),
      "are no secret, and pass to every name under the alias. Give an Authorization header as auth and credential",
    )
    .describe("Sent with every call. They are no secret"),
  operations: z.record(ActionName, HttpOperation),
  timeoutMs: z.number().int().min(1).max(CONNECTION_CALL_MAX_MS),
  toolPolicy: ToolPolicy,
  approvers: z.array(z.string().min(1).max(200)).min(1).max(100).describe("Who answers its asks, as for an approval"),
};

export const Settings = z.object(SETTINGS).partial();
export type Settings = z.infer<typeof Settings>;

/** A setting that is left out stays as it is, and null removes one. */
export const SETTING_CHANGES = Object.fromEntries(
  Object.entries(SETTINGS).map(([name, schema]) => [name, schema.nullish()]),
) as { [Name in keyof typeof SETTINGS]: z.ZodOptional<z.ZodNullable<(typeof SETTINGS)[Name]>> };

export type Service = Settings & { baseUrl: string; auth: Auth };

/** In another parameter or header a key is mere data, which the service may store or show to anyone. */
function placeOf(auth: Auth): string[] {
  if (auth.type === "oauth2") return [auth.grant, auth.tokenUrl];
  if (auth.type === "header") return [auth.name.toLowerCase(), auth.prefix ?? ""];
  return auth.type === "query" ? [auth.name] : [];
}

/** A credential is stored with this, and is sent nowhere once it differs. Stored text, so its form cannot change. */
export function destinationOf({ baseUrl, auth, gitUrl }: Service): string {
  return JSON.stringify([baseUrl, auth.type, ...placeOf(auth), ...(gitUrl ? [{ gitUrl }] : [])]);
}
