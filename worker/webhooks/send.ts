// A test delivery goes in by the same door as a real one, inside this Worker, so its caller never sees the signature.
import { Hono } from "hono";
import { Refusal, refuse } from "../../core/errors.ts";
import type { WebhookRoute } from "../../core/routing.ts";
import { senderOf } from "../../core/webhooks/sender.ts";
import type { Env } from "../../durable-objects/env.ts";
import { type App, route } from "../http/route.ts";
import { checkWithTestKey } from "./admit.ts";
import { receiveWebhook } from "./receive.ts";
import { type Signed, signAs } from "./sign.ts";
import { type TestDelivery, testDeliveryOf, type Wishes } from "./test-delivery.ts";

export interface SentTest {
  sent: TestDelivery;
  status: number;
  answer: unknown;
}

function signedAs({ config, secrets }: WebhookRoute, request: Signed, nowMs: number): Signed {
  const [proof] = senderOf(config).proofs;
  const name = config.verify?.secret ?? "";
  try {
    return proof ? signAs(proof, { name, value: secrets.get(name) }, request, nowMs) : request;
  } catch (error) {
    // A 401 would say that the caller's own token is bad.
    if (error instanceof Refusal) refuse("wrong_state", error.message);
    throw error;
  }
}

async function shownAs(response: Response): Promise<unknown> {
  const text = await response.text();
  try {
    return response.headers.get("content-type")?.startsWith("application/json") ? JSON.parse(text) : text;
  } catch {
    // A run's answer may call any text JSON.
    return text;
  }
}

export async function sendTest(env: Env, webhook: WebhookRoute, url: string, wishes: Wishes): Promise<SentTest> {
  const nowMs = Date.now();
  const sent = testDeliveryOf(webhook, wishes, nowMs);
  const signed = signedAs(webhook, { url, headers: new Headers(sent.headers), body: Buffer.from(sent.body) }, nowMs);
  signed.headers.set("content-length", String(signed.body.length));
  const request = new Request(signed.url, { method: "POST", headers: signed.headers, body: signed.body });
  if (signed.publicKey) checkWithTestKey(request, signed.publicKey);
  const door: App = new Hono();
  const response = await door.post("/hooks/:projectId/:name/:token", route(receiveWebhook)).fetch(request, env);
  return { sent, status: response.status, answer: await shownAs(response) };
}
