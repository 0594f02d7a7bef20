import { type Client, createClient } from "../sdk/client/index.ts";
import { post } from "./measure.ts";
import type { BenchStack } from "./stack.ts";

export const WEBHOOK_SECRET = "bench-secret";

const chain = (name: string, steps: number): string => `
export const ${name} = defineWorkflow(({ defineBoundary }) => ({
  steps: [${Array(steps).fill("defineBoundary({ run: async ({ input }: BoundaryContext<number>) => input + 1 })")}],
}));`;

const SOURCE = `import { type BatchSink, type BatchSource, type BoundaryContext, defineWorkflow, trigger, type WebhookInput } from "foldwork/workflow";
${chain("steps3", 3)}
${chain("steps50", 50)}
async function double(value: number) {
  "use step";
  console.log("doubling", value);
  return value * 2;
}
export const traced = defineWorkflow(({ defineBoundary }) => ({
  steps: [defineBoundary({ run: ({ input }: BoundaryContext<number>) => double(input) })],
}));
export const echo = defineWorkflow(({ defineBoundary }) => ({
  triggers: [trigger("tool", { description: "Gives its rows back" })],
  steps: [defineBoundary({ run: ({ input }: BoundaryContext<{ rows: { id: number; name: string }[] }>) => input })],
}));
export const signal = defineWorkflow(({ defineBoundary }) => ({
  steps: [
    defineBoundary({ run: ({ input, pause }: BoundaryContext<number>) => pause<number, number>({ signal: "go", state: input }) }),
    defineBoundary({ run: ({ input }: BoundaryContext<{ value: number; state: number }>) => input.value + input.state }),
  ],
}));
export const nap = defineWorkflow(({ defineBoundary }) => ({
  steps: [defineBoundary({ run: ({ input, sleep }: BoundaryContext<number>) => sleep(input + "ms") })],
}));
export const counts = defineWorkflow(({ defineFlow }) => ({
  steps: [defineFlow({ run: async ({ input, step }) => {
    let count = 0;
    while (count < input) count = await step("step " + count, () => count + 1);
    return count;
  } })],
}));
const upTo: BatchSource<number, number, number, null> = {
  consistency: "snapshot",
  initialize: async () => ({ snapshot: null }),
  readPage: async ({ config: end, cursor: from = 0, limit }) => {
    const items = [];
    for (let value = from; value < end && items.length < limit; value++) items.push({ key: "item " + value, value });
    return { items, nextCursor: from + items.length, done: from + items.length === end };
  },
};
const total: BatchSink<number, number, number> = {
  writeBatch: async ({ records, state = 0 }) => {
    for (const { outcome } of records) if (outcome.status === "succeeded") state += outcome.result;
    return { acknowledgedKeys: records.map(({ key }) => key), state };
  },
  finalize: async ({ state = 0 }) => state,
};
export const batch = defineWorkflow(({ defineBatch }) => ({
  steps: [defineBatch({
    source: async ({ input }: { input: number }) => ({ source: upTo, config: input }),
    process: async ({ item }: { item: number }) => item + 1,
    concurrency: 100,
    sink: total,
  })],
}));
export const onPush = defineWorkflow(({ defineBoundary }) => ({
  triggers: [trigger("webhook", { name: "github", verify: { scheme: "github", secret: "HOOK" } })],
  steps: [defineBoundary({ run: ({ input }: BoundaryContext<WebhookInput>) => input.payload.body.rows.length })],
}));`;

/** About `kib` of JSON. */
export function rowsOf(kib: number): { rows: { id: number; name: string }[] } {
  return { rows: Array.from({ length: kib * 16 }, (_, id) => ({ id, name: "n".repeat(44) })) };
}

export interface BenchProject {
  client: Client;
  projectId: string;
  mcpUrl: string;
  apiUrl: string;
  authorization: string;
  /** Commits a change to the workflows' file, so that the next deploy has to build. */
  change(): Promise<unknown>;
  deploy(): Promise<unknown>;
  start(workflow: string, request: object): Promise<{ id: string; result: unknown }>;
  /** Starts a run and gives its result. */
  run(workflow: string, input: unknown): Promise<unknown>;
}

export async function createProject({ url, token }: BenchStack): Promise<BenchProject> {
  const client = createClient({ url, token });
  const { id: projectId, mcpUrl } = await client.projects.create({ name: "bench" });
  const authorization = `Bearer ${token}`;
  const apiUrl = `${url}/api/projects/${projectId}`;
  let changes = 0;
  const project: BenchProject = {
    client,
    projectId,
    mcpUrl,
    apiUrl,
    authorization,
    change: () =>
      client.commits.create({
        projectId,
        message: "Change",
        files: { ".work/workflows/all.ts": `${SOURCE}\n// ${changes++}\n` },
      }),
    deploy: () => client.deployments.create({ projectId, enable: true }),
    start: async (workflow, request) =>
      JSON.parse(await post(`${apiUrl}/workflows/${workflow}/runs`, JSON.stringify(request), { authorization })),
    run: async (workflow, input) => (await project.start(workflow, { input, waitMs: 300_000 })).result,
  };
  await client.secrets.set({ projectId, name: "HOOK", value: WEBHOOK_SECRET });
  await project.change();
  await project.deploy();
  return project;
}
