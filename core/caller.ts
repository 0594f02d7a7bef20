import { z } from "zod";

/** Who asked for a run. Stamped from the verified identity, never from the input. */
export const Caller = z.object({
  kind: z.enum(["member", "token", "webhook", "trigger"]),
  id: z.string(),
  externalUserId: z.string().nullable(),
  roles: z.array(z.string()),
  grants: z.record(z.string(), z.array(z.string())),
});
export type Caller = z.infer<typeof Caller>;

/** The caller of a run that the project's own enablement began. `id` is the webhook's name, or the trigger's kind. */
export function callerOfProject(kind: "webhook" | "trigger", id: string): Caller {
  return { kind, id, externalUserId: null, roles: [], grants: {} };
}

export function standsForProject({ kind }: Pick<Caller, "kind">): boolean {
  return kind === "webhook" || kind === "trigger";
}
