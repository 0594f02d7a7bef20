import { type Client, createClient } from "../sdk/client/index.ts";
import { post } from "./measure.ts";
import type { BenchStack } from "./stack.ts";

export const WEBHOOK_SECRET = "bench-secret";

const chain = (name: string, steps: number): string => `
export const ${name} = defineWorkflow(({ defineBoundary }) => ({
  steps: [${Array(steps).fill("defineBoundary({ run: async ({ input }: BoundaryContext<number>) => input + 1 })")}],
}));`;

const SOURCE = `import { type BoundaryContext, defineWorkflow, trigger, type WebhookInput } from "foldwork/workflow";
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
export const onPush = defineWorkflow(({ defineBoundary }) => ({
  triggers: [trigger("webhook", { name: "github", verify: { scheme: "github", secret: "HOOK" } })],
  steps: [defineBoundary({ run: ({ input }: BoundaryContext<WebhookInput>) => input.payload.body.rows.length })],
}));`;

export interface BenchProject {
  client: Client;
  projectId: string;
  mcpUrl: string;
  authorization: string;
  /** Commits a change to the workflows' file, so that the next deploy has to build. */
  change(): Promise<unknown>;
  deploy(): Promise<unknown>;
  /** Starts a run and gives its result. */
  run(workflow: string, input: unknown): Promise<unknown>;
}

export async function createProject({ url, token }: BenchStack): Promise<BenchProject> {
  const client = createClient({ url, token });
  const { id: projectId, mcpUrl } = await client.projects.create({ name: "bench" });
  const authorization = `Bearer ${token}`;
  let changes = 0;
  const project: BenchProject = {
    client,
    projectId,
    mcpUrl,
    authorization,
    change: () =>
      client.commits.create({
        projectId,
        message: "Change",
        files: { ".work/workflows/all.ts": `${SOURCE}\n// ${changes++}\n` },
      }),
    deploy: () => client.deployments.create({ projectId, enable: true }),
    run: async (workflow, input) => {
      const body = JSON.stringify({ input, waitMs: 60_000 });
      return JSON.parse(
        await post(`${url}/api/projects/${projectId}/workflows/${workflow}/runs`, body, { authorization }),
      ).result;
    },
  };
  await client.secrets.set({ projectId, name: "HOOK", value: WEBHOOK_SECRET });
  await project.change();
  await project.deploy();
  return project;
}
