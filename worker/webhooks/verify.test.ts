import { createHmac } from "node:crypto";
import { describe, expect, test } from "vitest";
import { Verification } from "../../core/webhooks/config.ts";
import { verifySignature } from "./verify.ts";

const stripeSignature = createHmac("sha256", "whsec_key").update("1700000000.{}").digest("hex");

// The first two are their senders' published test vectors.
describe.each([
  {
    sender: "GitHub",
    scheme: { scheme: "github" },
    secret: "It's a Secret to Everybody",
    body: "Hello, World!",
    headers: { "x-hub-signature-256": "sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17" },
    atSeconds: undefined,
  },
  {
    sender: "Standard Webhooks",
    scheme: {
      scheme: "hmac",
      header: "webhook-signature",
      encoding: "base64",
      prefix: "v1,",
      separator: " ",
      secretEncoding: "base64",
      secretPrefix: "whsec_",
      content: "{header:webhook-id}.{timestamp}.{body}",
      timestamp: { header: "webhook-timestamp" },
    },
    secret: "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw",
    body: '{"test": 2432232314}',
    headers: {
      "webhook-id": "msg_p5jXN8AQM9LWM0D4loKWxJek",
      "webhook-timestamp": "1614265330",
      "webhook-signature": "v1,b2xk v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE=",
    },
    atSeconds: 1_614_265_330,
  },
  {
    sender: "a sender with the time and the signature in one header",
    scheme: {
      scheme: "hmac",
      header: "signature",
      prefix: "v1=",
      separator: ",",
      content: "{timestamp}.{body}",
      timestamp: { header: "signature", prefix: "t=", separator: "," },
    },
    secret: "whsec_key",
    body: "{}",
    headers: { signature: `t=1700000000, v1=${stripeSignature.toUpperCase()}` },
    atSeconds: 1_700_000_000,
  },
])("$sender", ({ scheme, atSeconds, ...sent }) => {
  const verify = (changes: Partial<typeof sent> = {}, lateSeconds = 0) => {
    const { secret, body, headers } = { ...sent, ...changes };
    const request = { headers: new Headers(headers as Record<string, string>), body: Buffer.from(body) };
    return () =>
      verifySignature(
        Verification.parse({ ...scheme, secret: "KEY" }),
        secret,
        request,
        ((atSeconds ?? 0) + lateSeconds) * 1000,
      );
  };

  test("passes, but not with a changed body, header or secret", () => {
    expect(verify({}, 300)).not.toThrow();
    expect(verify({ body: `${sent.body}\n` })).toThrow("does not match");
    expect(verify({ secret: sent.secret.replace(/.$/, "x") })).toThrow("does not match");
    for (const [name, value] of Object.entries(sent.headers)) {
      expect(verify({ headers: { ...sent.headers, [name]: `${value}0` } })).toThrow(/signature/);
    }
  });

  test("is refused while the secret is unset or empty", () => {
    expect(verify({ secret: undefined })).toThrow("KEY is not set");
    expect(verify({ secret: "" })).toThrow("KEY is not set");
  });

  test("is refused out of its time, if it has one", () => {
    for (const lateSeconds of [301, -301]) {
      if (atSeconds) expect(verify({}, lateSeconds)).toThrow("301 s from now");
      else expect(verify({}, lateSeconds)).not.toThrow();
    }
  });
});
