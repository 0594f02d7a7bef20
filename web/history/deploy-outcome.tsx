import type { ReactNode } from "react";
import { paths } from "../../core/console-paths.ts";
import { Refusal } from "../../core/errors.ts";
import type { DeploymentView } from "../../core/operations/deployments.ts";
import type { BuildProblem } from "../../core/protocol/build.ts";
import { useProjectId } from "../../sdk/react/context.ts";
import { ErrorNote, humanize, Link, LinkButton, Note } from "../../sdk/react/kit/index.ts";

/** Each of a build's problems leads to its line, where it can be fixed. Any other error is shown as it is. */
export function BuildError({ error, onLeave }: { error: Error | null; onLeave?(): void }): ReactNode {
  const projectId = useProjectId();
  const problems: BuildProblem[] | undefined =
    error instanceof Refusal && error.code === "build_failed" ? Object(error.details).problems : undefined;
  if (!problems) return <ErrorNote error={error} />;
  return (
    <Note tone="danger">
      <div className="fw-stack">
        <strong>The build failed. What is live has not changed.</strong>
        {problems.map(({ file, line, column, message }) => (
          <p key={[file, line, column, message].join()}>
            {file && (
              <Link className="fw-mono" to={paths.file(projectId, file, { line })} onClick={onLeave}>
                {line ? `${file}, line ${line}` : file}
              </Link>
            )}
            {file && "\n"}
            {message}
          </p>
        ))}
      </div>
    </Note>
  );
}

export function DeployProgress({ deploy }: { deploy: { isPending: boolean; isSuccess: boolean } }): ReactNode {
  const projectId = useProjectId();
  if (deploy.isPending) return <Note tone="accent">Building and deploying…</Note>;
  const onward = (
    <LinkButton isSmall to={paths.project(projectId, "workflows")}>
      See the workflows
    </LinkButton>
  );
  return (
    deploy.isSuccess && (
      <Note tone="success" action={onward}>
        It is live.
      </Note>
    )
  );
}

/** What a deploy has left to do. */
export function DeployOutcome({ deployment, error }: { deployment?: DeploymentView; error: Error | null }): ReactNode {
  const projectId = useProjectId();
  const { missingSecrets = [], staleEnablements = [] } = deployment ?? {};
  return (
    <>
      <BuildError error={error} />
      {missingSecrets.length > 0 && (
        <Note tone="warning">
          The workflows need secrets that are not set: {missingSecrets.join(", ")}.{" "}
          <Link to={paths.settings(projectId, "secrets")}>Set them</Link>
        </Note>
      )}
      {staleEnablements.map(({ workflowName }) => (
        <Note key={workflowName} tone="warning">
          The triggers, secrets or access of{" "}
          <Link to={paths.workflow(projectId, workflowName)}>{humanize(workflowName)}</Link> have changed. Its triggers
          go on starting the earlier version, until it is enabled again.
        </Note>
      ))}
    </>
  );
}
