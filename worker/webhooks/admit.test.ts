import { createHmac } from "node:crypto";
import { describe, expect, test } from "vitest";
import { WebhookConfig } from "../../core/webhooks/config.ts";
import { awkwardBody, SENDERS, type TestSender } from "../../test/support/webhook-senders.ts";
import { admit } from "./admit.ts";

const NOW = 1_800_000_000;
const ORIGIN = "https://hooks.example";
const PATH = "/hooks/p/n/fw_token";
const FORM = { "content-type": "application/x-www-form-urlencoded" };

interface Given {
  secret?: string;
  body?: string | Buffer;
  headers?: Record<string, string>;
  query?: string;
  method?: string;
  at?: number;
  origin?: string;
  path?: string;
}

function admitted(config: object, { secret, body, headers, query = "", method = "POST", ...rest }: Given) {
  const { at = NOW, origin = ORIGIN, path = PATH } = rest;
  const secrets = new Map([
    ["KEY", secret],
    ["VERIFY", "open sesame\n"],
  ]);
  const webhook = { config: WebhookConfig.parse({ name: "n", ...config }), token: "fw_token", secrets };
  const request = new Request(`http://behind-a-proxy:8080${path}${query}`, { method, headers });
  return admit(webhook, request, Buffer.from(body ?? ""), origin, at * 1000);
}

function delivered(config: object, given: Given) {
  const admission = admitted(config, given);
  if (admission.handshake) throw new Error("It was taken for a handshake.");
  return admission;
}

const preset = (scheme: string) => ({
  verify: { scheme, secret: "KEY", ...(scheme === "meta" && { verifyToken: "VERIFY" }) },
});

async function signedBy(sender: TestSender, body: string, at = NOW) {
  return { secret: sender.secret, body, ...(await sender.sign(body, at, ORIGIN + PATH)) };
}

const TWILIO_VECTOR = {
  secret: "12345",
  origin: "https://mycompany.com",
  path: "/myapp.php",
  query: "?foo=1&bar=2",
  body: "To=%2B18005551212&CallSid=CA1234567890ABCDE&From=%2B14158675309&Digits=1234&Caller=%2B14158675309",
  headers: { ...FORM, "x-twilio-signature": "RSOYDt4T1cUTdK1PDd93/VVr8B8=" },
};

test.each<[string, Given]>([
  [
    "github",
    {
      secret: "It's a Secret to Everybody",
      body: "Hello, World!",
      headers: { "x-hub-signature-256": "sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17" },
    },
  ],
  [
    "standard",
    {
      secret: "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw",
      body: '{"test": 2432232314}',
      at: 1_614_265_330,
      headers: {
        "webhook-id": "msg_p5jXN8AQM9LWM0D4loKWxJek",
        "webhook-timestamp": "1614265330",
        "webhook-signature": "v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE=",
      },
    },
  ],
  [
    "slack",
    {
      secret: "8f742231b10e8888abcd99yyyzzz85a5",
      body: "token=xyzz0WbapA4vBCDEFasx0q6G&team_id=T1DC2JH3J&team_domain=testteamnow&channel_id=G8PSS9T3V&channel_name=foobar&user_id=U2CERLKJA&user_name=roadrunner&command=%2Fwebhook-collect&text=&response_url=https%3A%2F%2Fhooks.slack.com%2Fcommands%2FT1DC2JH3J%2F397700885554%2F96rGlfmibIGlgcZRskXaIFfN&trigger_id=398738663015.47445629121.803a0bc887a14d10d2c447fce8b6703c",
      at: 1_531_420_618,
      headers: {
        "x-slack-request-timestamp": "1531420618",
        "x-slack-signature": "v0=a2114d57b48eac39b9ad189dd8316235a7b4a8d21a10bd27519666489c69b503",
      },
    },
  ],
  ["twilio", TWILIO_VECTOR],
])("%s passes its published vector, and not with a byte added", (scheme, given) => {
  expect(delivered(preset(scheme), given).payload.name).toBe("n");
  expect(() => admitted(preset(scheme), { ...given, body: `${given.body}0` })).toThrow("does not match");
});

describe.each<[string, TestSender]>(Object.entries(SENDERS))("%s", (_name, sender) => {
  const config = preset(sender.scheme);
  const body = awkwardBody(NOW);

  test("passes, with no signature in the input, and not with any one byte changed", async () => {
    const given = await signedBy(sender, body);
    const { payload } = delivered(config, given);
    expect(payload.body).toEqual(JSON.parse(body));
    expect(Object.keys(payload.headers).join()).not.toMatch(/signature(?!-timestamp)|hmac/);
    for (const index of Buffer.from(body).keys()) {
      const changed = Buffer.from(body).map((byte, at) => (at === index ? byte ^ 1 : byte));
      expect(() => admitted(config, { ...given, body: Buffer.from(changed) })).toThrow("does not match");
    }
  });

  test("names a header that is missing, and refuses one that is changed without giving the right one", async () => {
    const given = await signedBy(sender, body);
    for (const [name, value] of Object.entries(given.headers)) {
      const { [name]: _, ...others } = given.headers;
      expect(() => admitted(config, { ...given, headers: others })).toThrow(new RegExp(`has no .*${name}`, "i"));
      const changed = () => admitted(config, { ...given, headers: { ...others, [name]: `${value}0` } });
      expect(changed).toThrow(/does not match/);
      expect(changed).not.toThrow(/[\w+/]{27}/);
    }
  });

  test("is refused out of its time, if it has one", async () => {
    const given = await signedBy(sender, body);
    const late = (seconds: number) => () => admitted(config, { ...given, at: NOW + seconds });
    expect(late(sender.seconds ?? 1e6)).not.toThrow();
    if (!sender.seconds) return;
    expect(late(sender.seconds + 1)).toThrow(`${sender.seconds + 1} s old`);
    expect(late(-sender.seconds - 1)).toThrow("in the future");
  });

  test("takes the secret as it is pasted, or says what is wrong with it", async () => {
    const given = await signedBy(sender, body);
    const stored = (secret?: string) => () => admitted(config, { ...given, secret });
    for (const secret of [`${sender.secret}\n`, ` ${sender.secret}\r\n`, sender.secret.replace("whsec_", "")])
      expect(stored(secret)).not.toThrow();
    for (const secret of [undefined, "", "\n"]) expect(stored(secret)).toThrow("KEY is not set");
    expect(stored(`"${sender.secret}"`)).toThrow(/with quotes|KEY is not (hex|base64)/);
    expect(stored(`MY_KEY=${sender.secret}`)).toThrow(/"NAME="|KEY is not (hex|base64)/);
    expect(stored("whsec_")).toThrow(/does not match|KEY is not/);
    expect(stored(sender.secret.replace(/.$/, (last) => (last === "0" ? "1" : "0")))).toThrow("does not match");
  });
});

test.each<[keyof typeof SENDERS, string, Record<string, string>, RegExp]>([
  ["github", "{}", { "x-github-delivery": "d1" }, /^d1$/],
  ["shopify", "{}", { "x-shopify-webhook-id": "d1" }, /^d1$/],
  ["linear", awkwardBody(NOW), { "linear-delivery": "d1" }, /^d1$/],
  ["twilio", "{}", { "i-twilio-idempotency-token": "d1" }, /^d1$/],
  ["slack", '{"event_id":"Ev1"}', {}, /^Ev1$/],
  ["slack", "command=%2Fgo&trigger_id=1", {}, /^sha256:/],
  ["stripe", '{"id":"evt_1"}', {}, /^evt_1$/],
  ["discord", '{"type":2,"id":"7"}', {}, /^7$/],
  ["discord", '{"type":1,"event":{}}', {}, /^sha256:/],
  ["meta", "{}", {}, /^sha256:/],
  ["zoom", "{}", {}, /^sha256:/],
  ["standard", "{}", {}, /^msg_1$/],
  ["svix", "{}", {}, /^msg_1$/],
  ["gitlab", "{}", {}, /^msg_1$/],
])("%s has its own delivery id for %j, whatever other ids a replay adds", async (name, body, own, id) => {
  const given = await signedBy(SENDERS[name], body);
  const headers = { "webhook-id": "new", "idempotency-key": "new", ...given.headers, ...own };
  expect(delivered(preset(SENDERS[name].scheme), { ...given, headers }).deliveryId).toMatch(id);
});

test('deliveryId: "body" sees through a replay under a new id', async () => {
  const idOf = async (body: string, id: string) => {
    const given = await signedBy(SENDERS.github, body);
    const headers = { ...given.headers, "x-github-delivery": id };
    return delivered({ ...preset("github"), deliveryId: "body" }, { ...given, headers }).deliveryId;
  };
  expect(await idOf("{}", "1")).toBe(await idOf("{}", "2"));
  expect(await idOf("{}", "1")).not.toBe(await idOf("[]", "1"));
});

test("Twilio's URL is the public one, with or without its port, and a body must be covered", () => {
  const twilio = (changes: Given) => () => admitted(preset("twilio"), { ...TWILIO_VECTOR, ...changes });
  expect(twilio({ origin: "https://mycompany.com:8443" })).not.toThrow();
  const signature = (text: string) => ({
    ...FORM,
    "x-twilio-signature": createHmac("sha1", "12345").update(text).digest("base64"),
  });
  const headers = signature("https://mycompany.com:443/myapp.php?foo=1&bar=2Body🚀 \nMaMb");
  expect(twilio({ headers, body: "M=b&Body=%F0%9F%9A%80+%0A&M=a" })).not.toThrow();
  expect(twilio({ origin: "https://other.example" })).toThrow("the sender calls https://other.example");
  expect(twilio({ query: "?foo=2&bar=2" })).toThrow("does not match");
  const ofUrl = { ...signature("https://mycompany.com/myapp.php?foo=1&bar=2"), "content-type": "application/json" };
  expect(twilio({ headers: ofUrl, body: "{}" })).toThrow("does not cover it");
});

test("the hmac scheme takes a time in seconds or milliseconds beside the signature", () => {
  const timestamp = { header: "Sig", prefix: "t=", separator: ";", toleranceSeconds: 5 };
  const fields = { header: "Sig", prefix: "s=", separator: ";", algorithm: "sha512", secretEncoding: "hex" };
  const verify = { scheme: "hmac", secret: "KEY", ...fields, content: "{timestamp}|{header:X-A}|{body}", timestamp };
  const sentAt = (time: number, secret = "00ff") => {
    const signature = createHmac("sha512", Buffer.from([0, 255]))
      .update(`${time}|a|{}`)
      .digest("hex")
      .toUpperCase();
    return () =>
      admitted({ verify }, { secret, body: "{}", headers: { sig: `t=${time}; s=0; s=${signature}`, "x-a": "a" } });
  };
  expect(sentAt(NOW)).not.toThrow();
  expect(sentAt(NOW * 1000)).not.toThrow();
  expect(sentAt((NOW - 6) * 1000)).toThrow("6 s old");
  expect(sentAt(NOW, "00ffzz")).toThrow("KEY is not hex");
});

test("a token in a header or the query is checked, and is nowhere in the input", () => {
  const inHeader = { verify: { scheme: "token", secret: "KEY", header: "X-Key", prefix: "Key " } };
  const inQuery = { verify: { scheme: "token", secret: "KEY", query: "key" } };
  const secret = "s3/cret\n";
  const inputs = [
    delivered(inHeader, { secret, headers: { "x-key": "Key s3/cret" } }),
    delivered(inHeader, { secret: "Key s3/cret", headers: { "x-key": "Key s3/cret" } }),
    delivered(inQuery, { secret, query: "?key=s3%2Fcret&page=2", headers: { "x-query": "/in?page=2&key=s3%2Fcret" } }),
    delivered(preset("gitlab"), { secret, headers: { "x-gitlab-token": "s3/cret", "idempotency-key": "k1" } }),
  ];
  expect(JSON.stringify(inputs)).not.toContain("cret");
  expect(inputs.slice(2)).toMatchObject([{ payload: { query: { page: "2" } } }, { deliveryId: "k1" }]);
  expect(() => admitted(inHeader, { secret, headers: { "x-key": "s3/cret" } })).toThrow('does not start with "Key "');
  expect(() => admitted(inHeader, { secret, headers: { "x-key": "Key s3" } })).toThrow("does not match");
  expect(() => admitted(inQuery, { secret })).toThrow("no query parameter key");
  expect(() => admitted(inQuery, { secret: "", query: "?key=" })).toThrow("KEY is not set");
  expect(() => WebhookConfig.parse({ name: "n", verify: { scheme: "token", secret: "KEY" } })).toThrow(
    "either the header",
  );
});

describe("handshakes", () => {
  const answerTo = async (config: object, given: Given) => {
    const { handshake } = admitted(config, given);
    return handshake && [handshake.status, handshake.headers.get("content-type"), await handshake.text()];
  };
  const PLAIN = "text/plain; charset=utf-8";
  const zoom = (plainToken: string) => JSON.stringify({ event: "endpoint.url_validation", payload: { plainToken } });
  const encryptedToken = createHmac("sha256", SENDERS.zoom.secret).update("qgg8-v_Q").digest("hex");

  test.each<[keyof typeof SENDERS, string, unknown[]]>([
    ["slack", '{"type":"url_verification","challenge":"<b>"}', [200, PLAIN, "<b>"]],
    ["discord", '{"type":1}', [200, "application/json", '{"type":1}']],
    ["discord", '{"type":0}', [204, "application/json", ""]],
    ["zoom", zoom("qgg8-v_Q"), [200, "application/json", JSON.stringify({ plainToken: "qgg8-v_Q", encryptedToken })]],
  ])("%s's %s is answered only if it is signed", async (name, body, answer) => {
    const given = await signedBy(SENDERS[name], body);
    expect(await answerTo(preset(name), given)).toEqual(answer);
    expect(() => admitted(preset(name), { ...given, body: `${body} ` })).toThrow("does not match");
    for (const method of ["GET", "PUT"])
      expect(() => admitted(preset(name), { secret: given.secret, body, method })).toThrow("takes POST");
  });

  test("Zoom's answer is never the signature of a delivery", async () => {
    const given = await signedBy(SENDERS.zoom, zoom(`v0:${NOW}:{}`));
    expect(() => admitted(preset("zoom"), given)).toThrow("not a plain token");
  });

  test("Meta's needs the verify token", async () => {
    const get = (token: string) => ({
      method: "GET",
      query: `?hub.mode=subscribe&hub.challenge=115&hub.verify_token=${token}`,
    });
    expect(await answerTo(preset("meta"), get("open+sesame"))).toEqual([200, PLAIN, "115"]);
    expect(() => admitted(preset("meta"), get("open"))).toThrow("does not match the secret VERIFY");
  });

  test("a project's own passes verify, or its token, or is a GET that has nothing to sign", async () => {
    const respond = [
      { when: { query: { c: { $exists: true } } }, echo: "query.c" },
      { when: { body: { hello: true } }, echo: "body.n", token: { secret: "VERIFY", header: "X-Hello" } },
    ];
    const config = { ...preset("github"), respond };
    const secret = SENDERS.github.secret;
    expect(await answerTo(config, { method: "GET", query: "?c=<script>" })).toEqual([200, PLAIN, "<script>"]);
    expect(() => admitted(config, { secret, query: "?c=1" })).toThrow("has no X-Hub-Signature-256");
    expect(await answerTo(config, { ...(await signedBy(SENDERS.github, "{}")), query: "?c=1" })).toEqual([
      200,
      PLAIN,
      "1",
    ]);
    const body = '{"hello":true,"n":5}';
    expect(await answerTo(config, { body, headers: { "x-hello": "open sesame" } })).toEqual([200, PLAIN, "5"]);
    expect(() => admitted(config, { body })).toThrow("has no X-Hello");
    expect(() => admitted(config, { method: "GET", query: `?c=${"x".repeat(4097)}` })).toThrow("over 4096");
    const guarded = { verify: { scheme: "token", secret: "KEY", query: "key" }, respond: respond[0] };
    expect(() => admitted(guarded, { secret, method: "GET", query: "?c=1" })).toThrow("no query parameter key");
    const leaking = { ...guarded, respond: { when: {}, echo: "query.key" } };
    expect(() => admitted(leaking, { secret, query: `?key=${secret}` })).toThrow("no text at query.key");
  });
});
