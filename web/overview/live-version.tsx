import { Rocket } from "lucide-react";
import type { ReactNode } from "react";
import { paths } from "../../core/console-paths.ts";
import { useAccess } from "../../sdk/react/access.ts";
import { useProjectId } from "../../sdk/react/context.ts";
import { Button, Link, Note, shortSha, Time } from "../../sdk/react/kit/index.ts";
import { useAction, useCall, useOperation } from "../../sdk/react/operations.ts";
import { DeployOutcome } from "../history/deploy-outcome.tsx";

/** Which commit is live, and a way to deploy main where that is another. */
export function LiveVersion({ head }: { head: string }): ReactNode {
  const projectId = useProjectId();
  const call = useCall();
  const canDeploy = useAccess().can("program:publish");
  const deployments = useOperation("deployments.list", { limit: 1 }).data?.items;
  const deploy = useAction(() => call("deployments.create", { ref: head }));
  if (!deployments) return null;
  const [live] = deployments;
  const button = canDeploy && (
    <Button tone="primary" isSmall icon={Rocket} isBusy={deploy.isPending} onClick={() => deploy.mutate()}>
      Deploy main
    </Button>
  );
  return (
    <div className="fw-stack">
      <Note tone={live?.commitSha === head ? "success" : "accent"} action={live?.commitSha !== head && button}>
        {live ? (
          <>
            <Link className="fw-mono" to={paths.commit(projectId, live.commitSha)}>
              {shortSha(live.commitSha)}
            </Link>{" "}
            went live <Time at={live.createdAt} />.{live.commitSha !== head && " Main is at another version."}
          </>
        ) : (
          "Nothing is live yet. Deploying builds the workflows on main, so that they can run."
        )}
      </Note>
      <DeployOutcome deployment={deploy.data} error={deploy.error} />
    </div>
  );
}
