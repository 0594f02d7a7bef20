import type { UseQueryResult } from "@tanstack/react-query";
import { useMemo, useRef, useState } from "react";
import type { RunSummary } from "../../../core/operations/operating.ts";
import type { LogEntryView, RunView } from "../../../core/operations/runs.ts";
import { useOperation } from "../operations.ts";
import { useStream } from "../stream.ts";
import { useThrottled } from "../throttle.ts";
import { DRAW_GAP_MS } from "./use-live-runs.ts";

/** Past this many log lines and step calls, the older half is dropped. */
const TRACED_MAX_ENTRIES = 50_000;

const REFETCH_GAP_MS = 100;

interface Heard {
  entries: LogEntryView[];
  /** Set once the log so far has come. */
  summary?: RunSummary;
  droppedCount: number;
}

export interface LiveRun extends Heard {
  query: UseQueryResult<RunView>;
  run: RunView | undefined;
  refusal: Error | undefined;
}

const isTraced = ({ type }: LogEntryView): boolean => type === "log" || type === "call";

/** The stream gives the log and the status at once. The waits and the result come by asking again. */
export function useLiveRun(runId: string): LiveRun {
  const query = useOperation("runs.get", { runId });
  const { data: view } = query;
  const kept = useRef<Heard & { tracedCount: number }>({ entries: [], droppedCount: 0, tracedCount: 0 }).current;
  const [heard, setHeard] = useState<Heard>({ entries: [], droppedCount: 0 });
  // Each drawing goes through the whole log.
  const gapMs = DRAW_GAP_MS + heard.entries.length / 100;
  const drawNow = (): void => setHeard({ ...kept, entries: [...kept.entries] });
  const draw = useThrottled(drawNow, gapMs);
  const refetch = useThrottled(() => view?.endedAt || query.refetch(), REFETCH_GAP_MS);

  function add(entry: LogEntryView): void {
    kept.entries.push(entry);
    if (entry.type === "wait" || entry.type === "operation") refetch();
    if (!isTraced(entry) || ++kept.tracedCount <= TRACED_MAX_ENTRIES) return;
    let toDrop = TRACED_MAX_ENTRIES / 2;
    kept.tracedCount -= toDrop;
    kept.droppedCount += toDrop;
    kept.entries = kept.entries.filter((one) => !isTraced(one) || toDrop-- <= 0);
  }
  const refusal = useStream("events.ofRun", view ? { runId } : null, {
    cursor: () => ({ lastEventId: kept.entries.at(-1)?.sequence.toString() }),
    onEvent: (event) => {
      if (event.type === "end") return;
      if (event.type === "log") {
        add(event.entry);
        return draw();
      }
      const isNew = event.run.status !== (kept.summary ?? view)?.status;
      kept.summary = event.run;
      // The end comes once, so it need not wait its turn.
      if (event.run.endedAt) drawNow();
      else draw();
      if (isNew) refetch();
    },
  });

  const summary = refusal ? undefined : heard.summary;
  const run = useMemo(() => {
    if (!view || !summary || view.endedAt) return view;
    return { ...view, ...summary, waits: summary.endedAt ? undefined : view.waits };
  }, [view, summary]);
  return { ...heard, query, run, refusal };
}
