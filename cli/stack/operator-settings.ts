// What an operator sets in wrangler.toml or as secrets comes locally from the environment, with FOLDWORK_ in front.
import type { Json } from "miniflare";
import { z } from "zod";
import { describeIssues } from "../../core/issues.ts";

const PREFIX = "FOLDWORK_";

const Settings = z.object({
  FOLDWORK_SIGN_UP: z.enum(["invitation", "open"]).default("invitation"),
  FOLDWORK_PROVIDER_RECHECK_SECONDS: z.coerce.number().min(1).max(600).optional(),
  FOLDWORK_PRICES_URL: z
    .union([z.literal("off"), z.url({ protocol: /^https?$/ })], 'must be a URL, or "off"')
    .optional(),
  FOLDWORK_MAIL_URL: z.url({ protocol: /^https?$/ }).optional(),
  FOLDWORK_MAIL_TOKEN: z.string().optional(),
  FOLDWORK_MAIL_FROM: z.string().optional(),
  FOLDWORK_MCP_REGISTRY_URL: z.url({ protocol: /^https?$/ }).optional(),
});

export function operatorSettings(environment: NodeJS.ProcessEnv): Record<string, Json> {
  const parsed = Settings.safeParse(Object.fromEntries(Object.entries(environment).filter(([, value]) => value)));
  if (!parsed.success) throw new Error(describeIssues(parsed.error.issues, ""));
  return {
    ...Object.fromEntries(Object.entries(parsed.data).map(([name, value]) => [name.slice(PREFIX.length), value])),
    // Nothing stands in front of the local socket, so every header is the client's own.
    CLIENT_ADDRESS_HEADER: "",
    PRINT_MAIL: true,
  };
}
