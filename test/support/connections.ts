import type { InputOf, Operations } from "../../core/operations/index.ts";
import type { Client } from "../../sdk/client/index.ts";
import type { TestProject } from "./stack.ts";

type Settings = Omit<InputOf<Operations["connections"]["set"]>, "projectId" | "name">;

/** A project's connections, as its owner or as another client uses them. */
export function connectionsOf({ projectId, client: owner }: TestProject, client: Client = owner) {
  return {
    set: (name: string, settings: Settings) => client.connections.set({ projectId, name, ...settings }),
    get: (name: string) => client.connections.get({ projectId, name }),
    call: (alias: string, action: string, args: Record<string, unknown> = {}, waitMs?: number) =>
      client.connections.call({ projectId, alias, action, args, waitMs }),
    asks: async () => (await client.connections.asks({ projectId })).items,
    answer: (askId: string, allowed: boolean) => client.connections.answer({ projectId, askId, allowed }),
  };
}

/** Settings for an API with a bearer key and the operations `list` and `remove`. */
export function keyed(baseUrl: string, key?: string) {
  return {
    baseUrl,
    auth: { type: "bearer" },
    operations: { list: { path: "/contacts" }, remove: { method: "DELETE", path: "/contacts/{id}" } },
    ...(key && { credential: { key } }),
  } satisfies Settings;
}

/** A workflow that calls `{alias, action, args}` in place. */
export function calling(name: string, declared: string, options = "") {
  return `export const ${name} = defineWorkflow(({ defineBoundary }) => ({
  connections: ${declared},
  steps: [defineBoundary({ ${options} run: ({ input, now }: BoundaryContext<any>): Promise<any> => now.connections[input.alias][input.action](input.args) })],
}));
`;
}
