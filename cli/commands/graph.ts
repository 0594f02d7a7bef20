import { notice, show } from "../output.ts";
import { openProject, type SharedOptions } from "../projects.ts";

export async function graph(workflowName: string, options: SharedOptions & { run?: string }): Promise<void> {
  const { client, projectId } = await openProject(options);
  const view = await client.graphs.get({ projectId, workflowName, runId: options.run });
  const lines = view.nodes.map(({ depth, label, detail, isUndrawn }) =>
    ["  ".repeat(depth) + (label || "-"), detail, isUndrawn && "(its inside is not drawn)"].filter(Boolean).join("  "),
  );
  show(options, view, lines.join("\n"));
  if (view.extent === "steps") notice("The code of this deployment could not be drawn, so these are only its steps.");
}
