// A shop's project, for the console's journeys.
import { roleFiles } from "./roles.ts";
import { newProject, type Server } from "./stack.ts";

function workflow(name: string, title: string, description: string, input: string, fields: string, result = "input") {
  return `/**
 * @displayname ${title}
 * @description ${description}
 */
export const ${name} = defineWorkflow(({ defineBoundary }) => ({
  ${fields}
  steps: [defineBoundary({ run: async ({ input }: BoundaryContext<${input}>) => ${result} })],
}));
`;
}

export const shopSource = (digestFields = "") =>
  [
    `interface Item { name: string; quantity: number; /** What a bundle holds. */ parts?: Item[] }
interface Order {
  /** As on the receipt. */
  id: string;
  shipping: "standard" | "express";
  isGift: boolean;
  note: string | null;
  deliverBy?: Date;
  address?: { city: string; floor?: number };
  payment: { method: "card"; last4: string } | { method: "invoice"; days: 30 | 60 };
  items: Item[];
  labels?: Record<string, number>;
}
`,
    workflow("placeOrder", "Place an order", "Takes payment, and sends the order to the warehouse.", "Order", ""),
    workflow(
      "findOrder",
      "Find an order",
      "Says where an order is.",
      "{ id: string }",
      `triggers: [trigger("tool", { name: "find_order", description: "Find an order by its number.", readOnly: true })],`,
      `"Order " + input.id + " has shipped"`,
    ),
    workflow(
      "refundOrder",
      "Refund an order",
      "Pays an order back, when Stripe or a colleague asks.",
      "any",
      `triggers: [
    trigger("tool", { name: "refund_order", description: "Pay an order back in full." }),
    trigger("webhook", { name: "stripe", verify: { scheme: "stripe", secret: "STRIPE_SECRET" }, where: { payload: { body: { type: "charge.disputed" } } } }),
  ],`,
    ),
    workflow(
      "fileReview",
      "File a review",
      "Keeps what a customer wrote about a product.",
      "WebhookInput<{ stars: number; text: string }>",
      `triggers: [trigger("webhook", { name: "reviews" })],`,
      "input.payload.body",
    ),
    workflow(
      "sendDigest",
      "Send the daily digest",
      "Mails yesterday's sales to the team.",
      "unknown",
      `${digestFields} triggers: [trigger("schedule", { cron: "0 9 * * MON-FRI", timezone: "Europe/Berlin" }), trigger("push", { branch: "prices" })],`,
      "1",
    ),
  ].join("");

export async function newShop(owner: Server) {
  const shop = await newProject(owner, { name: "Paper & Ink" });
  await shop.deploy(shopSource(), { files: roleFiles({ customer: { workflows: ["findOrder", "fileReview"] } }) });
  return shop;
}
