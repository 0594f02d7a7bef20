// A workflow whose graph has over 200 nodes: ten steps, each with seven branches between two calls.
import type { BenchProject } from "./project.ts";

const branch = (limit: number): string => `if (input > ${limit}) await check(input); else await note(input);`;

const step = `defineBoundary({ run: async ({ input }: BoundaryContext<number>) => {
  ${Array.from({ length: 7 }, (_, index) => branch(index)).join("\n  ")}
  return input;
} })`;

const SOURCE = `import { type BoundaryContext, defineWorkflow } from "foldwork/workflow";
async function check(value: number) { "use step"; return value; }
async function note(value: number) { "use step"; return value; }
export const branching = defineWorkflow(({ defineBoundary }) => ({ steps: [${Array(10).fill(step)}] }));
`;

/** Gives its name. */
export async function deployLargeGraph({ client, projectId }: BenchProject): Promise<string> {
  await client.commits.create({
    projectId,
    message: "Add a workflow",
    files: { ".work/workflows/branching.ts": SOURCE },
  });
  await client.deployments.create({ projectId });
  return "branching";
}
