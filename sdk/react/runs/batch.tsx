import { type ReactNode, useEffect } from "react";
import type { ItemView, RunView } from "../../../core/operations/runs.ts";
import type { BatchProgress } from "../../../core/protocol/calls.ts";
import { Facts, formatCount, Loaded, LoadMore, Section, Segmented, Status, Table } from "../kit/index.ts";
import { useList } from "../operations.ts";
import { useThrottled } from "../throttle.ts";
import { type ChangeView, choiceOf, type View } from "./view.ts";

const OUTCOMES = ["succeeded", "failed", "skipped"] as const;
const TONES = { succeeded: "success", failed: "danger", skipped: "neutral" };
const CHOICES = [
  ["all", "All"],
  ["succeeded", "Succeeded"],
  ["failed", "Failed"],
  ["skipped", "Skipped"],
] as const;

const RELOAD_GAP_MS = 1000;

function outcomeOf({ error, reason, resultText, result }: ItemView): ReactNode {
  if (error) return [error.code, error.message].filter(Boolean).join(": ");
  return reason ?? <code>{resultText ?? JSON.stringify(result)}</code>;
}

interface BatchProps {
  run: RunView;
  progress: BatchProgress;
  view: View;
  changeView: ChangeView;
}

export function Batch({ run, progress, view, changeView }: BatchProps): ReactNode {
  const status = choiceOf(OUTCOMES, view.items);
  const items = useList("runs.items", { runId: run.id, status, limit: 20 });
  const { total, succeeded, failed, skipped, estimatedCount = 0 } = progress;
  const endedCount = succeeded + failed + skipped;
  const expected = run.endedAt ? total : Math.max(total, estimatedCount);
  const reload = useThrottled(() => items.refetch({ cancelRefetch: false }), RELOAD_GAP_MS);
  const isWhole = !items.hasNextPage;
  // biome-ignore lint/correctness/useExhaustiveDependencies: More items are listed as these change.
  useEffect(() => {
    if (isWhole) reload();
  }, [endedCount, run.status, run.step, isWhole]);
  const done = `${formatCount(endedCount)} of ${expected > total ? "about " : ""}${formatCount(expected)}`;
  const outcomes = (
    <Segmented
      label="Outcome of the items shown"
      options={CHOICES}
      value={status ?? "all"}
      onChange={(one) => changeView({ items: choiceOf(OUTCOMES, one) })}
    />
  );
  return (
    <Section title="Batch" actions={outcomes}>
      <div
        className="fw-batch-bar"
        role="progressbar"
        aria-label="Items done"
        aria-valuemax={expected}
        aria-valuenow={endedCount}
        aria-valuetext={done}
      >
        {OUTCOMES.map(
          (outcome) =>
            progress[outcome] > 0 && (
              <span
                key={outcome}
                data-tone={TONES[outcome]}
                style={{ width: `${(100 * progress[outcome]) / expected}%` }}
              />
            ),
        )}
      </div>
      <Facts
        facts={{
          Done: done,
          Succeeded: formatCount(succeeded),
          Failed: formatCount(failed),
          Skipped: formatCount(skipped),
        }}
      />
      <Loaded
        query={items}
        empty={
          <p className="fw-muted">
            {run.endedAt ? "There are no such items." : "An item is listed once it and all before it have ended."}
          </p>
        }
      >
        {(rows) => (
          <Table
            label="Items"
            rows={rows}
            keyOf={({ step, ordinal }) => `${step} ${ordinal}`}
            columns={[
              { title: "Item", cell: ({ key }) => <span className="fw-batch-key">{key}</span> },
              { title: "Status", cell: (item) => <Status status={item.status} /> },
              { title: "Outcome", cell: outcomeOf },
              { title: "Attempts", isRight: true, isSecondary: true, cell: ({ attempt }) => attempt },
            ]}
          />
        )}
      </Loaded>
      <LoadMore list={items} />
    </Section>
  );
}
