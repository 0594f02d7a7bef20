import { FlaskConical } from "lucide-react";
import { lazy, type ReactNode, Suspense, useState } from "react";
import type { WorkflowManifest } from "../../core/manifest.ts";
import { Button, Dialog, humanize, Note, Status } from "../../sdk/react/kit/index.ts";
import { useAction, useCall } from "../../sdk/react/operations.ts";
import { BuildError } from "../history/deploy-outcome.tsx";
import { useEdits } from "./edits.ts";

const RunWorkflowDialog = lazy(async () => ({
  default: (await import("../../sdk/react/schema-form/run-workflow-dialog.tsx")).RunWorkflowDialog,
}));

const titleOf = ({ name, displayName }: WorkflowManifest): string => displayName ?? humanize(name);

/** Builds the draft, and offers its workflows: with `path`, that file's, if it has any. */
export function TestRun({ path }: { path?: string }): ReactNode {
  const call = useCall();
  const edits = useEdits();
  const [picked, setPicked] = useState<WorkflowManifest>();
  const build = useAction(
    async () => {
      setPicked(undefined);
      await edits.save();
      const { workflows } = await call("draftRuns.build", {});
      const own = workflows.filter(({ file }) => file === path);
      return own.length > 0 ? own : workflows;
    },
    { refreshes: [] },
  );
  const chosen = build.data && (build.data.length === 1 ? build.data[0] : picked);
  return (
    <>
      <Button icon={FlaskConical} onClick={() => build.mutate()}>
        Test run
      </Button>
      {chosen ? (
        <Suspense>
          <RunWorkflowDialog
            workflow={chosen}
            title={`Test ${titleOf(chosen)}`}
            start={(fields) => call("draftRuns.start", fields)}
            onClose={build.reset}
          >
            <Note>
              It runs from your draft, with none of the project's secrets. What it does to documents and other services
              is real.
            </Note>
          </RunWorkflowDialog>
        </Suspense>
      ) : (
        !build.isIdle && (
          <Dialog title="Test your draft" onClose={build.reset}>
            <div className="fw-stack">
              {build.isPending && (
                <p className="fw-row" role="status">
                  <Status status="running" isIconOnly /> Building your draft…
                </p>
              )}
              <BuildError error={build.error} onLeave={build.reset} />
              {build.data && (
                <p>
                  {build.data.length > 0
                    ? "Which workflow?"
                    : "It builds, and has no workflows. Press New in the files to begin one."}
                </p>
              )}
              {build.data?.map((workflow) => (
                <Button key={workflow.name} onClick={() => setPicked(workflow)}>
                  <span className="fw-truncate">{titleOf(workflow)}</span>
                </Button>
              ))}
            </div>
          </Dialog>
        )
      )}
    </>
  );
}
