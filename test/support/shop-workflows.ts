/** A shop's workflows, with most of what a graph can show. */
export const SHOP = {
  ".work/lib/payments.ts": `import { FatalError } from "foldwork/workflow";

/**
 * Takes the order's total from the customer's card.
 * @displayname Charge the card
 * @icon credit-card
 */
export async function charge(order: { id: string; total: number }) {
  "use step";
  if (order.total === 13) throw new FatalError("The card was declined.");
  return "ch_" + order.id;
}

/** @displayname Send an email
 * @icon mail */
export const sendEmail = async (subject: string) => {
  "use step";
  return subject;
};
`,
  ".work/workflows/orders.ts": `import { type BoundaryContext, defineWorkflow, FatalError, type FlowContext, skipBatchItem, trigger } from "foldwork/workflow";
import { charge, sendEmail } from "../lib/payments.js";

type Order = { id: string; total: number; items: string[] };

/** @displayname Reserve stock
 * @icon package */
async function reserve(item: string) {
  "use step";
  return item;
}

/** @displayname Ship an order */
export const ship = defineWorkflow(({ defineBoundary }) => ({
  steps: [defineBoundary({ run: async ({ input }: BoundaryContext<{ id: string }>) => input.id })],
}));

/** @displayname Fulfil an order */
export const fulfil = defineWorkflow(({ defineBoundary, defineFlow, defineBatch }) => ({
  triggers: [trigger("tool", { description: "Fulfil an order." })],
  onFailure: () => sendEmail("Sorry"),
  steps: [
    /** @displayname Take payment */
    defineBoundary({
      retry: { maxAttempts: 3 },
      timeout: "30s",
      run: async ({ input }: BoundaryContext<Order>) => {
        if (input.items.length === 0) throw new FatalError("The order is empty.");
        for (const item of input.items) await reserve(item);
        await Promise.all([charge(input), sendEmail("Thank you")]);
        return input;
      },
    }),
    /** @displayname Review and ship */
    defineFlow({
      run: async ({ input, approval, call, step }: FlowContext<Order>) => {
        if (input.total > 500) await approval("review", { title: "Ship this large order?", timeout: "2d" });
        try {
          await call(\`ship \${input.id}\`, ship, { input: { id: input.id } });
        } catch {
          await step("tell the warehouse", () => null, { retry: { maxAttempts: 2 } });
        }
        return input.items;
      },
    }),
    /** @displayname Ask for reviews */
    defineBatch({
      source: ({ input }: { input: string[] }) => ({
        config: input,
        source: {
          initialize: () => ({ snapshot: null }),
          readPage: () => ({ items: input.map((value) => ({ key: value, value })), done: true }),
        },
      }),
      async process({ item }) {
        if (item === "gift") skipBatchItem({ reason: "A gift" });
        return sendEmail("How was it?");
      },
    }),
  ],
}));
`,
};
