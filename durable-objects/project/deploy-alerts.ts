import { raiseAlerts } from "../../core/alerts.ts";
import { Refusal } from "../../core/errors.ts";
import type { DeploymentView } from "../../core/operations/deployments.ts";
import type { Placement } from "../../core/placement.ts";
import type { Env } from "../env.ts";

/** Gives a deploy's outcome once its alerts are raised. */
export async function withAlerts(
  placement: Placement<Env>,
  commitSha: string,
  deploy: Promise<DeploymentView>,
): Promise<DeploymentView> {
  const view = await deploy.catch(async (error) => {
    const [origin, reason] =
      error instanceof Refusal ? [error.code, error.message] : ["internal", "Something went wrong in the server."];
    const message = `Commit ${commitSha.slice(0, 12)}: ${reason}`;
    await raiseAlerts(placement, [{ kind: "deploy.failed", subject: "", message, origin }]);
    throw error;
  });
  await raiseAlerts(
    placement,
    view.staleEnablements.map(({ workflowName, commitSha }) => ({
      kind: "enablement.stale",
      // One new secret leaves every workflow stale, which must not send an alert for each.
      subject: "",
      origin: `${workflowName} ${commitSha}`,
      message: `The triggers, secrets or access of ${workflowName} changed, so its triggers stay on ${commitSha.slice(0, 12)} until it is enabled again.`,
    })),
  );
  return view;
}
