// Builds the request that a webhook's sender would send, up to its signature.
import type { WebhookRoute } from "../../core/routing.ts";
import { branchesOf, completed, type SchemaNode } from "../../core/schema-nodes.ts";
import { sampleOf } from "../../core/webhooks/samples.ts";
import { isSignature, senderOf, signedHeadersOf } from "../../core/webhooks/sender.ts";
import { withTimestamp } from "./sign.ts";
import { FORM_TYPE } from "./signed-content.ts";

export interface Wishes {
  body?: string;
  event?: string;
  deliveryId?: string;
  headers: Record<string, string>;
}

export interface TestDelivery {
  headers: Record<string, string>;
  body: string;
}

/** With what the workflows' input types require of it. */
function fitted(body: unknown, targets: WebhookRoute["targets"]): unknown {
  return targets.reduce((value: unknown, { workflow }) => {
    const root: SchemaNode = workflow.inputSchema;
    const fieldOf = (node: SchemaNode | undefined, name: string): SchemaNode | undefined =>
      branchesOf(root, node).find(({ properties }) => properties?.[name])?.properties?.[name];
    return completed(root, fieldOf(fieldOf(root, "payload"), "body"), value);
  }, body);
}

function withValueAt(object: unknown, [name, ...rest]: string[], value: string): unknown {
  const fields = typeof object === "object" ? { ...object } : {};
  return name === undefined ? value : { ...fields, [name]: withValueAt(Reflect.get(fields, name), rest, value) };
}

function contentTypeOf(body: string): string {
  if (/^\s*[{[]/.test(body)) return "application/json";
  return /^[^\s=&]+=\S*$/.test(body) ? FORM_TYPE : "text/plain";
}

export function testDeliveryOf(
  { config, targets }: Pick<WebhookRoute, "config" | "targets">,
  wishes: Wishes,
  nowMs: number,
): TestDelivery {
  const { event, deliveryId: id = `test_${crypto.randomUUID()}` } = wishes;
  const { proofs, deliveryId: idPaths } = senderOf(config);
  const signature = proofs.slice(0, 1).find(isSignature);
  const sample = sampleOf(config.verify?.scheme, { event, id, nowMs });
  const [idPlace, ...idPath] = (idPaths[0] ?? "").split(".");
  const isIdInBody = idPlace === "body" && idPath.length > 0 && !sample.isForm;
  const fields = fitted(isIdInBody ? withValueAt(sample.body, idPath, id) : sample.body, targets);
  const text = wishes.body ?? (sample.isForm ? String(new URLSearchParams(Object(fields))) : JSON.stringify(fields));
  const clock = signature?.timestamp;
  const body = clock && "bodyField" in clock ? withTimestamp(text, clock.bodyField, nowMs) : text;
  const idHeaders = [
    ...(idPlace === "headers" ? [idPath.join(".")] : []),
    ...(signature ? signedHeadersOf(signature) : []),
  ];
  const headers = Object.entries({
    "content-type": contentTypeOf(body),
    ...Object.fromEntries(idHeaders.map((name) => [name, id])),
    ...sample.headers,
    ...wishes.headers,
    "user-agent": "foldwork-test",
  });
  return { headers: Object.fromEntries(headers.map(([name, value]) => [name.toLowerCase(), value])), body };
}
