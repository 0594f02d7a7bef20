import { type BoundaryContext, defineWorkflow, FatalError, trigger, type WebhookInput } from "foldwork/workflow";

interface Order {
  id: string;
  items: Item[];
}

interface Item {
  name: string;
  quantity: number;
  priceCents: number;
}

interface PricedOrder {
  orderId: string;
  totalCents: number;
}

/** @displayname Add up the items */
async function addUp(items: Item[]): Promise<number> {
  "use step"; // Each call appears in the run's log, with its arguments, result and duration.
  return items.reduce((total, item) => total + item.quantity * item.priceCents, 0);
}

/**
 * @displayname Confirm an order
 * @description Prices an order that arrives by webhook, then confirms it.
 */
export const confirmOrder = defineWorkflow(({ defineBoundary }) => ({
  triggers: [
    trigger("webhook", {
      name: "orders",
      // `secret` is the name of a project secret. A request with a wrong signature starts no run.
      verify: { scheme: "hmac", secret: "ORDERS_WEBHOOK_SECRET", header: "x-signature" },
    }),
  ],
  // Each boundary's result is stored before the next one starts, so a crash never repeats a finished one.
  steps: [
    /** @displayname Price the order */
    defineBoundary({
      run: async ({ input }: BoundaryContext<WebhookInput<Order>>): Promise<PricedOrder> => {
        const order = input.payload.body;
        if (order.items.length === 0) throw new FatalError(`Order ${order.id} has no items.`);
        return { orderId: order.id, totalCents: await addUp(order.items) };
      },
    }),
    /** @displayname Send the confirmation */
    defineBoundary({
      // Call other services in a boundary like this one: if it throws, only this boundary is tried again.
      retry: { maxAttempts: 3, backoff: { initial: "1s" } },
      run: async ({ input }: BoundaryContext<PricedOrder>): Promise<PricedOrder & { confirmed: boolean }> => {
        console.log(`Confirmed order ${input.orderId} for ${input.totalCents} cents`);
        return { ...input, confirmed: true };
      },
    }),
  ],
}));
