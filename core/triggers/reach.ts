// A binding under `cancelOn` or `signalOn` is listed among a workflow's triggers, with a `reach`. It is enabled,
// verified and filtered as any other, and starts nothing: it acts on the live run whose key is in its input.
import { z } from "zod";

/** Dot paths into the trigger's input. */
const key = z.array(z.string().min(1)).min(1);

export const Reach = z.discriminatedUnion("action", [
  z.object({ action: z.literal("cancel"), key }),
  z.object({ action: z.literal("signal"), key, signal: z.string() }),
]);
export type Reach = z.infer<typeof Reach>;
