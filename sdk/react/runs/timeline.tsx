import { ChevronRight } from "lucide-react";
import { type ReactNode, useEffect, useMemo, useState } from "react";
import { paths } from "../../../core/console-paths.ts";
import type { LogEntryView, RunView } from "../../../core/operations/runs.ts";
import { useProjectId } from "../context.ts";
import { isStep } from "../graph/kinds.ts";
import { useGraph } from "../graph/use-graph.ts";
import { Facts, formatDuration, formatTime, humanize, Link, Status } from "../kit/index.ts";
import { Who } from "../who.tsx";
import { RunErrorView } from "./run-error.tsx";
import { type Span, spansOf } from "./spans.ts";
import { Value } from "./value.tsx";
import { VirtualList } from "./virtual-list.tsx";

/** So that the bars of a live run grow. */
function useNowMs(isTicking: boolean): number {
  const [, setTicks] = useState(0);
  useEffect(() => {
    const timer = isTicking ? setInterval(() => setTicks((ticks) => ticks + 1), 1000) : undefined;
    return () => clearInterval(timer);
  }, [isTicking]);
  return Date.now();
}

function Details({ span, run }: { span: Span; run: RunView }): ReactNode {
  const projectId = useProjectId();
  const { status, startMs, by, childRunId, error, values = {} } = span;
  const facts = {
    Status: humanize(status),
    Began: formatTime(startMs),
    By: by && <Who id={by} />,
    "Child run": childRunId && <Link to={paths.run(projectId, childRunId)}>Open it</Link>,
  };
  return (
    <div className="fw-stack fw-span-details">
      <Facts facts={facts} />
      {error && <RunErrorView error={error} run={run} />}
      <div className="fw-run-values">
        {Object.entries(values).map(
          ([title, json]) => json !== undefined && <Value key={title} {...{ title, json }} />,
        )}
      </div>
    </div>
  );
}

interface TimelineProps {
  run: RunView;
  entries: LogEntryView[];
}

export function Timeline({ run, entries }: TimelineProps): ReactNode {
  const [opened, setOpened] = useState<ReadonlySet<string>>(new Set());
  const inputJson = useMemo(() => JSON.stringify(run.input ?? null), [run.input]);
  const graph = useGraph({ workflowName: run.workflowName, run }).data;
  const spans = useMemo(() => {
    const steps = graph?.nodes.filter(isStep);
    return spansOf(run, inputJson, entries, (step) => steps?.[step]?.label ?? `Step ${step + 1}`);
  }, [run, inputJson, entries, graph]);
  const nowMs = useNowMs(!run.endedAt);
  const fromMs = Date.parse(run.createdAt);
  const toMs = run.endedAt ? Date.parse(run.endedAt) : nowMs;
  const shareOf = (ms: number): string => `${Math.min(100, Math.max(0, (100 * ms) / Math.max(1, toMs - fromMs)))}%`;
  return (
    <VirtualList label="Timeline" items={spans} keyOf={({ key }) => key} rowHeight={34}>
      {(span) => {
        const { key, kind, title, status, startMs, endMs = toMs } = span;
        return (
          <div className="fw-span" data-kind={kind} data-status={status}>
            <button
              type="button"
              aria-expanded={opened.has(key)}
              onClick={() => setOpened(opened.symmetricDifference(new Set([key])))}
            >
              <span className="fw-span-title">
                <ChevronRight />
                <Status status={status} isIconOnly />
                <span className="fw-truncate">{title}</span>
              </span>
              <span className="fw-span-track">
                <span
                  style={{
                    marginLeft: `min(${shareOf(startMs - fromMs)}, 100% - 3px)`,
                    width: shareOf(endMs - startMs),
                  }}
                />
              </span>
              <span className="fw-span-took">
                {kind !== "operation" && formatDuration(Math.max(0, endMs - startMs))}
              </span>
            </button>
            {opened.has(key) && <Details span={span} run={run} />}
          </div>
        );
      }}
    </VirtualList>
  );
}
