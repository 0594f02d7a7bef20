import { refuse } from "../../core/errors.ts";
import type { ListedDeployment } from "../../core/operations/deployments.ts";
import { paginate } from "../../sdk/client/index.ts";
import { formatTable, notice, show } from "../output.ts";
import { type OpenProject, openProject, type SharedOptions } from "../projects.ts";

export async function listDeployments(options: SharedOptions): Promise<void> {
  const { client, projectId } = await openProject(options);
  const { items } = await client.deployments.list({ projectId });
  const rows = items.map(({ id, commitSha, createdAt, createdBy }, index) => [
    id,
    commitSha.slice(0, 7),
    createdAt,
    createdBy,
    index === 0 ? "live" : "",
  ]);
  show(options, { items }, formatTable(["ID", "COMMIT", "CREATED", "BY", ""], rows, "Nothing has been deployed."));
}

async function earlierDeployment(
  { client, projectId }: OpenProject,
  wanted: string | undefined,
): Promise<ListedDeployment> {
  let liveSha: string | undefined;
  for await (const deployment of paginate(client.deployments.list, { projectId })) {
    const { id, commitSha } = deployment;
    liveSha ??= commitSha;
    if (
      wanted === undefined
        ? commitSha !== liveSha
        : id === wanted || (wanted.length >= 7 && commitSha.startsWith(wanted))
    )
      return deployment;
  }
  return refuse(
    "not_found",
    wanted === undefined ? "No other commit has been deployed." : `No deployment has the id or commit "${wanted}".`,
  );
}

export async function rollback(wanted: string | undefined, options: SharedOptions): Promise<void> {
  const project = await openProject(options);
  const { commitSha } = await earlierDeployment(project, wanted);
  const deployment = await project.client.deployments.create({ projectId: project.projectId, ref: commitSha });
  show(options, deployment, `${commitSha.slice(0, 7)} is live again. The next deploy of main replaces it.`);
  for (const { workflowName } of deployment.staleEnablements) {
    notice(
      `error: The triggers of ${workflowName} were not rolled back, as they differ. Run: foldwork enable ${workflowName}`,
    );
    process.exitCode = 1;
  }
}

export async function deployOnPush(state: "on" | "off", options: SharedOptions): Promise<void> {
  const { client, projectId } = await openProject(options);
  const settings = await client.settings.set({ projectId, deployOnPush: state === "on" });
  show(options, settings, settings.deployOnPush ? "A push to main deploys it." : "A push to main deploys nothing.");
}
