// What a harness gets of a provider's answer: its status, the headers that tell it when to try again, and its body
// without the key.
import { ERROR_STATUS, type ErrorBody, refuse } from "../../../core/errors.ts";
import { valueAtPath } from "../../../core/json.ts";
import { formatBytes } from "../../../core/limits.ts";
import { bounded } from "../../../core/outbound.ts";
import type { OpenProvider } from "../../../durable-objects/models/providers.ts";
import { EVENT_STREAM_HEADERS } from "../../http/event-stream.ts";
import { maskOf, parsedOrText } from "./key-guard.ts";
import { HELD_MAX_BYTES, type Relay, relayEvents } from "./stream.ts";

const PASSED_HEADERS = ["retry-after", "retry-after-ms", "x-should-retry", "request-id", "x-request-id"];

/** In a form that both makers' clients read. */
export function modelError(status: number, code: string, message: string, headers?: HeadersInit): Response {
  return Response.json({ type: "error", error: { type: code, code, message } }, { status, headers });
}

export const modelRefusal = ({ code, message }: ErrorBody): Response => modelError(ERROR_STATUS[code], code, message);

function headersOf({ headers }: Response, mask: { text(text: string): string }): Record<string, string> {
  const passed = PASSED_HEADERS.filter((name) => headers.has(name));
  return Object.fromEntries(passed.map((name) => [name, mask.text(String(headers.get(name)))]));
}

/** Undefined where it broke off or is too large. */
function textOf(response: Response): Promise<string | undefined> {
  return bounded(response, HELD_MAX_BYTES)
    .bytes()
    .then(
      (bytes) => new TextDecoder().decode(bytes),
      () => undefined,
    );
}

export async function failedAnswer(response: Response, { name, apiKey }: OpenProvider): Promise<Response> {
  const { status } = response;
  const mask = maskOf(apiKey);
  const headers = headersOf(response, mask);
  const body = parsedOrText((await textOf(response)) ?? "");
  const said = `The model provider ${name} answered ${status}`;
  // Providers quote both ends of a key that they refuse, which no mask would find.
  if (status === 401) {
    const remedy = `An owner can replace it with \`foldwork providers add ${name}\`.`;
    return modelError(401, "authentication_error", `${said}: it refuses the organization's key. ${remedy}`, headers);
  }
  if (status < 400)
    refuse("upstream_refused", `${said}, a redirect that the gateway does not follow. Check its baseUrl.`);
  if (typeof body === "object" && body !== null) return Response.json(mask.value(body), { status, headers });
  return modelError(status, "api_error", `${said}. ${mask.text(String(body)).slice(0, 500)}`.trim(), headers);
}

/** Only the number, so nothing of the provider's needs masking. */
export async function countAnswer(response: Response, { name }: OpenProvider): Promise<Response> {
  const count = valueAtPath(parsedOrText((await textOf(response)) ?? ""), "input_tokens");
  if (typeof count !== "number") refuse("upstream_failed", `The model provider ${name} gave no count of tokens.`);
  return Response.json({ input_tokens: count });
}

export async function successfulAnswer(
  response: Response,
  relay: Relay,
  waitUntil: (work: Promise<unknown>) => void,
): Promise<Response> {
  const { provider, dialect, guard, meter } = relay;
  const headers = headersOf(response, guard);
  if (response.body && /^text\/event-stream/i.test(response.headers.get("content-type") ?? "")) {
    const events = relayEvents(response.body, relay, waitUntil);
    return new Response(events, { headers: { ...headers, ...EVENT_STREAM_HEADERS } });
  }
  const text = (await textOf(response)) ?? "";
  const value = parsedOrText(text);
  const isWhole = typeof value === "object";
  meter.count((before) => dialect.tokensAfter(value, before));
  meter.hear(text.length);
  await meter.settle(isWhole ? "complete" : "cut_off");
  if (!isWhole) {
    const flaw = `broke off, is no JSON, or is larger than ${formatBytes(HELD_MAX_BYTES)}`;
    refuse("upstream_failed", `The answer of the model provider ${provider} ${flaw}.`);
  }
  return new Response(guard.json(text, value), { headers: { ...headers, "content-type": "application/json" } });
}
