import { Ban, GitCommitHorizontal, Pause, Play, RotateCcw } from "lucide-react";
import type { ReactNode } from "react";
import { paths } from "../../../core/console-paths.ts";
import type { RunView } from "../../../core/operations/runs.ts";
import { useAccess } from "../access.ts";
import { useProjectId } from "../context.ts";
import { ActionButton, counted, DialogButton, useNavigate } from "../kit/index.ts";
import { useCall } from "../operations.ts";
import { ACTION_EFFECTS, ForceField, LiveVersionField, optionsOf, ReasonField } from "./options.tsx";
import { SignalButton } from "./waits.tsx";

interface ActionsProps {
  run: RunView;
  /** Another version of its workflow is live. */
  isOutdated: boolean;
}

function Retries({ run, isOutdated }: ActionsProps): ReactNode {
  const projectId = useProjectId();
  const call = useCall();
  const navigate = useNavigate();
  async function retry(fields: FormData, failedItems: boolean): Promise<void> {
    const { id } = await call("runs.retry", { runId: run.id, deployment: optionsOf(fields).deployment, failedItems });
    navigate(paths.run(projectId, id));
  }
  const { total = 0, succeeded = 0, failed = 0, skipped = 0 } = run.progress ?? {};
  const items = counted(failed, "failed item");
  return (
    <>
      {failed > 0 && succeeded + failed + skipped === total && (
        <DialogButton
          button={{ icon: RotateCcw, children: `Retry ${items}` }}
          title={`Retry ${items}`}
          submitLabel="Retry"
          onSubmit={(fields) => retry(fields, true)}
        >
          <p>A new run does the batch with only the items that failed, and then the steps after it.</p>
          {isOutdated && <LiveVersionField />}
        </DialogButton>
      )}
      {run.status !== "completed" && !run.parentRunId && (
        <DialogButton
          button={{ tone: "primary", icon: RotateCcw, children: "Retry" }}
          title="Retry this run"
          submitLabel="Retry"
          onSubmit={(fields) => retry(fields, false)}
        >
          <p>{ACTION_EFFECTS.retry}</p>
          {isOutdated && <LiveVersionField />}
        </DialogButton>
      )}
    </>
  );
}

export function RunActions({ run, isOutdated }: ActionsProps): ReactNode {
  const call = useCall();
  const { can, caller } = useAccess();
  const runId = run.id;
  const canOperate = can("runs:write");
  if (run.endedAt) return canOperate && !run.isDraft && <Retries {...{ run, isOutdated }} />;
  // It has an error while its onFailure runs, and nothing can change its end.
  if (run.error) return null;
  const isPaused = run.status === "paused";
  return (
    <>
      {canOperate && <SignalButton run={run} />}
      {canOperate && (
        <ActionButton
          icon={isPaused ? Play : Pause}
          action={() => call(isPaused ? "runs.resume" : "runs.pause", { runId })}
        >
          {isPaused ? "Resume" : "Pause"}
        </ActionButton>
      )}
      {canOperate && isOutdated && !run.isDraft && run.status !== "running" && (
        <DialogButton
          button={{ icon: GitCommitHorizontal, children: "Move" }}
          title="Move this run to the live version"
          submitLabel="Move"
          onSubmit={(fields) => call("runs.move", { runId, force: optionsOf(fields).force })}
        >
          <p>{ACTION_EFFECTS.move}</p>
          <ForceField />
        </DialogButton>
      )}
      {(canOperate || (run.caller.id === caller?.id && !run.parentRunId)) && (
        <DialogButton
          button={{ tone: "danger", icon: Ban, children: "Cancel run" }}
          title="Cancel this run"
          submitLabel="Cancel the run"
          isDangerous
          onSubmit={(fields) => call("runs.cancel", { runId, reason: optionsOf(fields).reason })}
        >
          <p>{ACTION_EFFECTS.cancel}</p>
          <ReasonField />
        </DialogButton>
      )}
    </>
  );
}
