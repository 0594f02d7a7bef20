import { z } from "zod";
import { contract, paged, pageOf } from "./contract.ts";

const PATH = "/api/me/push-subscriptions";

export const PushSubscriptionView = z.object({
  id: z.string(),
  name: z.string(),
  host: z.string().describe("Of its push service"),
  endpointSha256: z.string().describe("In hex. By it a device finds its own"),
  createdAt: z.iso.datetime(),
});
export type PushSubscriptionView = z.infer<typeof PushSubscriptionView>;

const base64url = (length: number, what: string): z.ZodString =>
  z.string().regex(new RegExp(`^[\\w-]{${length}}={0,2}$`), `must be ${what} in base64url`);

export const pushSubscriptions = {
  key: contract({
    summary: "Get the public key that a browser subscribes to this server's pushes with",
    method: "GET",
    path: "/api/push-key",
    permission: "member",
    input: z.strictObject({}),
    output: z.object({
      applicationServerKey: z.string().describe("In base64url"),
      signInId: z.string().describe("Differs for each sign-in and token, so a device can tell when to subscribe again"),
    }),
  }),
  add: contract({
    summary: "Have what begins to wait for you pushed to a device, for as long as this sign-in or token lasts",
    method: "POST",
    path: PATH,
    permission: "member",
    input: z.strictObject({
      name: z.string().regex(/^[^\p{Cc}\p{Cs}]{1,100}$/u, "must be one line of 1 to 100 characters"),
      endpoint: z.string().max(2000).describe("It replaces a subscription of yours with the same endpoint"),
      keys: z.strictObject({ p256dh: base64url(87, "65 bytes"), auth: base64url(22, "16 bytes") }),
    }),
    output: PushSubscriptionView,
  }),
  list: contract({
    summary: "List your devices that get pushes",
    method: "GET",
    path: PATH,
    permission: "member",
    input: z.strictObject(paged),
    output: pageOf(PushSubscriptionView),
  }),
  delete: contract({
    summary: "End the pushes to one of your devices",
    method: "DELETE",
    path: `${PATH}/:subscriptionId`,
    permission: "member",
    input: z.strictObject({ subscriptionId: z.string().regex(/^\w{1,100}$/) }),
    output: z.object({ id: z.string() }),
  }),
};
