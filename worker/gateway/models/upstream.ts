// The request to the provider.
import { USER_AGENT } from "../../../core/connections/upstream.ts";
import { refuse } from "../../../core/errors.ts";
import { fetchOutside } from "../../../core/outbound.ts";
import type { OpenProvider } from "../../../durable-objects/models/providers.ts";
import type { RequestContext } from "../../http/route.ts";
import type { Dialect } from "./dialects.ts";
import { SILENCE_MAX_MS } from "./stream.ts";

export async function send(
  { req }: RequestContext,
  provider: OpenProvider,
  dialect: Dialect,
  body: BodyInit,
): Promise<Response> {
  if (provider.api !== dialect.api)
    refuse(
      "invalid_request",
      `The model provider ${provider.name} speaks the ${provider.api} API, and this call is ${dialect.api}'s.`,
    );
  // Compression would hold events back.
  const headers = new Headers({
    "content-type": "application/json",
    "accept-encoding": "identity",
    "user-agent": USER_AGENT,
  });
  for (const [name, value] of Object.entries(dialect.headers(provider.apiKey, req.raw.headers)))
    if (value !== null) headers.set(name, value);
  const url = `${provider.baseUrl}/v1/${req.param("endpoint")}${req.query("beta") === "true" ? "?beta=true" : ""}`;
  const controller = new AbortController();
  const timer = setTimeout(() => controller.abort(), SILENCE_MAX_MS);
  const init = { method: "POST", headers, body, signal: controller.signal };
  return fetchOutside(url, init, provider).finally(() => clearTimeout(timer));
}
