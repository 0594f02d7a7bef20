// What a test delivery holds unless its caller says otherwise: an event in its sender's form.
import type { PresetName } from "./config.ts";

export interface SampleRequest {
  /** The sender's name for what happened. */
  event?: string;
  id: string;
  nowMs: number;
}

export interface Sample {
  headers?: Record<string, string>;
  body: Record<string, unknown>;
  isForm?: true;
}

const seconds = (nowMs: number): number => Math.floor(nowMs / 1000);
const TEXT = "A test delivery";
const COMMIT = "1".repeat(40);

function plain({ event = "test", id, nowMs }: SampleRequest): Sample {
  return { body: { id, type: event, timestamp: new Date(nowMs).toISOString(), data: {} } };
}

const SAMPLES: Record<PresetName, (request: SampleRequest) => Sample> = {
  github: ({ event = "push" }) => {
    const [name = "", action] = event.split(".");
    const repository = { id: 1, name: "example", full_name: "example/example" };
    const push = {
      ref: "refs/heads/main",
      before: "0".repeat(40),
      after: COMMIT,
      commits: [{ id: COMMIT, message: TEXT }],
    };
    const body = { action, ...(name === "push" && push), repository, sender: { id: 1, login: "example" } };
    return { headers: { "x-github-event": name }, body };
  },
  gitlab: ({ event = "Push Hook" }) => ({
    headers: { "x-gitlab-event": event },
    body: {
      object_kind: event
        .replace(/ Hook$/, "")
        .replaceAll(" ", "_")
        .toLowerCase(),
      ref: "refs/heads/main",
      after: COMMIT,
      project: { id: 1, path_with_namespace: "example/example" },
    },
  }),
  slack: ({ event = "app_mention", id, nowMs }) => {
    if (event.startsWith("/"))
      return {
        isForm: true,
        body: { command: event, text: TEXT, team_id: "T1", channel_id: "C1", user_id: "U1", trigger_id: id },
      };
    const inner = { type: event, channel: "C1", user: "U1", text: TEXT, ts: (nowMs / 1000).toFixed(6) };
    return { body: { type: "event_callback", team_id: "T1", event_id: id, event_time: seconds(nowMs), event: inner } };
  },
  stripe: ({ event = "invoice.paid", id, nowMs }) => {
    const object = { id: "test_1", object: event.split(".").at(-2), customer: "cus_test", currency: "usd" };
    return { body: { id, object: "event", type: event, created: seconds(nowMs), livemode: false, data: { object } } };
  },
  shopify: ({ event = "orders/create", nowMs }) => ({
    headers: { "x-shopify-topic": event, "x-shopify-shop-domain": "example.myshopify.com" },
    body: { id: 1001, created_at: new Date(nowMs).toISOString(), currency: "USD", total_price: "10.00", test: true },
  }),
  standard: plain,
  linear: ({ event = "Issue", nowMs }) => {
    const [type = "", action = "create"] = event.split(".");
    const data = { id: "1", identifier: "ENG-1", title: TEXT };
    return {
      headers: { "linear-event": type },
      body: { action, type, createdAt: new Date(nowMs).toISOString(), data },
    };
  },
  twilio: ({ id }) => ({
    isForm: true,
    body: { MessageSid: id, AccountSid: "AC1", From: "+15005550006", To: "+15005550001", Body: TEXT, NumMedia: "0" },
  }),
  meta: ({ event = "messages", id }) => {
    const messages = [{ id, from: "15005550006", type: "text", text: { body: TEXT } }];
    const changes = [{ field: event, value: { messaging_product: "whatsapp", messages } }];
    return { body: { object: "whatsapp_business_account", entry: [{ id: "1", changes }] } };
  },
  discord: ({ event = "test", id }) => ({
    body: { id, application_id: "1", type: 2, version: 1, channel_id: "1", data: { id: "1", name: event, type: 1 } },
  }),
  zoom: ({ event = "meeting.started", id, nowMs }) => ({
    body: { event, event_ts: nowMs, payload: { account_id: "1", object: { id: "1", uuid: id, topic: TEXT } } },
  }),
};

export function sampleOf(scheme: PresetName | "hmac" | "token" | undefined, request: SampleRequest): Sample {
  return scheme === undefined || scheme === "hmac" || scheme === "token" ? plain(request) : SAMPLES[scheme](request);
}
