// Acting on the chosen runs, or on all that a filter finds, a page at a time.
import { Ban, GitCommitHorizontal, type LucideIcon, Pause, Play, RotateCcw, X } from "lucide-react";
import { type ReactNode, useEffect, useRef, useState } from "react";
import { paths } from "../../../core/console-paths.ts";
import type { BulkAction, BulkOutcome } from "../../../core/operations/operating.ts";
import type { RunFilter } from "../../../core/operations/runs.ts";
import { useProjectId } from "../context.ts";
import { Button, counted, Dialog, ErrorNote, Facts, formatCount, Link, Note } from "../kit/index.ts";
import { type Input, useAction, useCall } from "../operations.ts";
import { describeFilter } from "./filters.tsx";
import { ACTION_EFFECTS, FailedItemsField, ForceField, LiveVersionField, optionsOf, ReasonField } from "./options.tsx";
import { VirtualList } from "./virtual-list.tsx";
import { useWorkflows } from "./words.ts";

export interface BulkTarget {
  filter: RunFilter;
  /** Without these, all that the filter finds. */
  runIds?: string[];
}

const ACTIONS: Record<BulkAction, { verb: string; done: string; takes: string; icon: LucideIcon }> = {
  retry: {
    verb: "Retry",
    done: "retried",
    takes: "have failed, or have failed items if you retry only those",
    icon: RotateCcw,
  },
  pause: { verb: "Pause", done: "paused", takes: "have not ended", icon: Pause },
  resume: { verb: "Resume", done: "resumed", takes: "are paused", icon: Play },
  move: { verb: "Move", done: "moved", takes: "have not ended", icon: GitCommitHorizontal },
  cancel: { verb: "Cancel", done: "canceled", takes: "have not ended", icon: Ban },
};

interface Progress {
  request: Input<"bulk.apply">;
  doneCount: number;
  refusals: { runId: string; message: string }[];
  isFinished: boolean;
}

function refusalOf(action: BulkAction, { runId, status, error }: BulkOutcome): Progress["refusals"] {
  const hadEnded = action === "cancel" && (status === "completed" || status === "failed");
  const message = hadEnded ? `It had already ${status}.` : error?.message.replace(runId, "It");
  return message ? [{ runId, message }] : [];
}

function Outcome({
  action,
  progress,
  isWorking,
}: {
  action: BulkAction;
  progress: Progress;
  isWorking: boolean;
}): ReactNode {
  const projectId = useProjectId();
  const { doneCount, refusals, isFinished, request } = progress;
  const value = request.runIds && doneCount + refusals.length;
  return (
    <>
      {isWorking && <progress aria-label="Progress" max={request.runIds?.length} value={value} />}
      <div role="status">
        <Note tone={!isFinished ? "neutral" : refusals.length > 0 ? "warning" : "success"}>
          {counted(doneCount, "run")} {ACTIONS[action].done}
          {refusals.length > 0 && `, ${formatCount(refusals.length)} refused`}
          {isFinished ? "." : " so far."}
        </Note>
      </div>
      {refusals.length > 0 && (
        <VirtualList label="Refused runs" items={refusals} keyOf={({ runId }) => runId} rowHeight={56}>
          {({ runId, message }) => (
            <p className="fw-runs-refusal">
              <Link className="fw-mono" to={paths.run(projectId, runId)}>
                {runId}
              </Link>
              {message}
            </p>
          )}
        </VirtualList>
      )}
    </>
  );
}

function BulkDialog(props: { action: BulkAction; target: BulkTarget; onClose(hasActed: boolean): void }): ReactNode {
  const {
    action,
    target: { filter, runIds },
    onClose,
  } = props;
  const { verb, takes } = ACTIONS[action];
  const call = useCall();
  const workflows = useWorkflows();
  const [progress, setProgress] = useState<Progress>();
  const goesOn = useRef(false);
  useEffect(
    () => () => {
      goesOn.current = false;
    },
    [],
  );
  const work = useAction(async (from: Progress) => {
    goesOn.current = true;
    setProgress(from);
    for (let now = from; goesOn.current && !now.isFinished; setProgress(now)) {
      const { items, nextCursor } = await call("bulk.apply", now.request);
      const refused = items.flatMap((outcome) => refusalOf(action, outcome));
      now = {
        request: { ...now.request, cursor: nextCursor ?? undefined },
        doneCount: now.doneCount + items.length - refused.length,
        refusals: [...now.refusals, ...refused],
        isFinished: nextCursor === null,
      };
    }
  });
  function submit(fields: FormData): void {
    const request = { action, ...optionsOf(fields), ...(runIds ? { runIds } : { filter, all: true }) };
    work.mutate(progress ?? { request, doneCount: 0, refusals: [], isFinished: false });
  }
  const close = (): void => onClose(progress !== undefined);
  const which = runIds ? counted(runIds.length, "run") : "all runs";
  return (
    <Dialog title={`${verb} ${which}${runIds ? "" : " that the filter finds"}`} onClose={close}>
      <form
        className="fw-stack"
        onSubmit={(event) => {
          event.preventDefault();
          if (progress?.isFinished) close();
          else if (!work.isPending) submit(new FormData(event.currentTarget));
        }}
      >
        {progress ? (
          <Outcome action={action} progress={progress} isWorking={work.isPending} />
        ) : (
          <>
            <p>{ACTION_EFFECTS[action]}</p>
            {!runIds && <Facts facts={describeFilter(filter, workflows)} />}
            {!runIds && (
              <p className="fw-muted">
                That includes runs further down than you have scrolled
                {!filter.status && `, but only those that ${takes}`}.
              </p>
            )}
            {action === "cancel" && <ReasonField />}
            {action === "move" && <ForceField />}
            {action === "retry" && <LiveVersionField />}
            {action === "retry" && <FailedItemsField />}
          </>
        )}
        <ErrorNote error={work.error} />
        <footer>
          {work.isPending ? (
            <Button
              onClick={() => {
                goesOn.current = false;
              }}
            >
              Stop
            </Button>
          ) : (
            !progress?.isFinished && <Button onClick={close}>Go back</Button>
          )}
          <Button type="submit" tone={action === "cancel" && !progress ? "danger" : "primary"} isBusy={work.isPending}>
            {progress?.isFinished ? "Done" : progress && !work.isPending ? "Go on" : `${verb} ${which}`}
          </Button>
        </footer>
      </form>
    </Dialog>
  );
}

export function BulkBar({ target, onClear }: { target: BulkTarget; onClear(): void }): ReactNode {
  const [action, setAction] = useState<BulkAction>();
  return (
    <>
      <fieldset className="fw-runs-bulk" aria-label="Actions on the chosen runs">
        <strong>{target.runIds ? `${formatCount(target.runIds.length)} chosen` : "All that the filter finds"}</strong>
        {Object.entries(ACTIONS).map(([name, { verb, icon }]) => (
          <Button key={name} isSmall icon={icon} onClick={() => setAction(name as BulkAction)}>
            {verb}
          </Button>
        ))}
        <Button tone="quiet" isSmall icon={X} label="Choose none" onClick={onClear} />
      </fieldset>
      {action && (
        <BulkDialog {...{ action, target }} onClose={(hasActed) => (hasActed ? onClear() : setAction(undefined))} />
      )}
    </>
  );
}
