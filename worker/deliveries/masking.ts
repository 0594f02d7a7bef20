// What the log shows of a request. A run's input has lost the credentials that its webhook knows of. A reader of the
// log is also spared whatever is named like one, and the webhook's own secrets wherever they turn up.
import { Secrets } from "../../core/executor/secrets.ts";
import { cut } from "../../core/json.ts";
import { KIB } from "../../core/limits.ts";
import type { DeliveryRequestView } from "../../core/operations/deliveries.ts";
import type { WebhookRoute } from "../../core/routing.ts";
import { payloadOf } from "../webhooks/payload.ts";

const EXCERPT_BODY_MAX_CHARACTERS = 4 * KIB;
const EXCERPT_MAX_FIELDS = 40;
const EXCERPT_FIELD_MAX_CHARACTERS = 200;

const CREDENTIAL_NAME =
  /token|secret|passw|credential|auth(?!or\b)|signature|hmac|cookie|session|(?:api|access|^|[-_])(?<!idempotency-)key$|(?:^|[-_])sig$/i;

function secretsOf(webhook: WebhookRoute | undefined): Secrets {
  const secrets = new Secrets();
  const named = webhook ? [...webhook.secrets, ["URL", webhook.token] as const] : [];
  secrets.replace(named.flatMap(([name, value]) => (value ? { name, value } : [])));
  return secrets;
}

function withoutCredentials<Value>(fields: Record<string, Value>): Record<string, Value | string> {
  return Object.fromEntries(
    Object.entries(fields).map(([name, value]) => [name, CREDENTIAL_NAME.test(name) ? "[masked]" : value]),
  );
}

export function masked(
  { headers, query, body, bodyBase64 }: DeliveryRequestView,
  webhook: WebhookRoute | undefined,
): DeliveryRequestView {
  const secrets = secretsOf(webhook);
  const request = { headers: withoutCredentials(headers), query: withoutCredentials(query), body, bodyBase64 };
  return JSON.parse(JSON.stringify(request, (_, value) => (typeof value === "string" ? secrets.mask(value) : value)));
}

function shortened(fields: Record<string, string | string[]>): Record<string, string> {
  const short = (text: unknown): string => cut(String(text), EXCERPT_FIELD_MAX_CHARACTERS);
  return Object.fromEntries(
    Object.entries(fields)
      .slice(0, EXCERPT_MAX_FIELDS)
      .map(([name, value]) => [short(name), short(value)]),
  );
}

/** Of a request that may be anyone's: small, never parsed, and masked before it is stored. */
export function excerptOf(request: Request, webhook: WebhookRoute, bytes: Uint8Array | undefined): DeliveryRequestView {
  // More than is kept, so that the cut leaves no half of a secret.
  const start = bytes && new TextDecoder().decode(bytes.subarray(0, 8 * EXCERPT_BODY_MAX_CHARACTERS));
  const { headers, query, body } = masked({ ...payloadOf(request, webhook, new Uint8Array()), body: start }, webhook);
  const isLong = typeof body === "string" && body.length > EXCERPT_BODY_MAX_CHARACTERS;
  return {
    headers: shortened(headers),
    query: shortened(query),
    body: isLong ? `${body.slice(0, EXCERPT_BODY_MAX_CHARACTERS)}… (${bytes?.length} bytes in all)` : body,
  };
}
