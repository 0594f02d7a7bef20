// Workflows of a few short steps, and a wait for their runs to pause.
import { expect } from "vitest";
import type { TestProject } from "./stack.ts";

/** Each body sees `input` and the rest of the boundary's context. */
export function chain(name: string, bodies: string[], options = "") {
  const steps = bodies.map(
    (body) =>
      `defineBoundary({ run: async ({ input, runId, pause, sleep, approval, callWorkflow }: BoundaryContext<any>): Promise<any> => { ${body} } })`,
  );
  return `export const ${name}: any = defineWorkflow(({ defineBoundary }) => ({ ${options && `${options},`} steps: [${steps}] }));\n`;
}

export async function waitingOn(project: TestProject, runId: string, step = 0) {
  await expect.poll(() => project.get(runId)).toMatchObject({ status: "waiting", step });
  return { projectId: project.projectId, runId, pauseId: String((await project.get(runId)).waits?.[0]?.id) };
}
