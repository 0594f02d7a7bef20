import { useQuery } from "@tanstack/react-query";
import { useCallback, useEffect, useId, useMemo, useState } from "react";
import { PAGE_MAX_ITEMS } from "../../../core/limits.ts";
import type { RunFilter } from "../../../core/operations/runs.ts";
import { useAccess } from "../access.ts";
import { useProjectId } from "../context.ts";
import { useCall } from "../operations.ts";
import { useStream } from "../stream.ts";
import { useThrottled } from "../throttle.ts";
import { LiveRuns, type Shown } from "./live-runs.ts";

/** However many events come, the rows are drawn no more often than this. */
export const DRAW_GAP_MS = 30;

export interface RunList extends Shown {
  look(view: Parameters<LiveRuns["look"]>[0]): void;
  error: Error | null;
  /** Why it does not update by itself. */
  refusal: Error | undefined;
  refetch(): unknown;
}

/** `filter` must stay the same object for as long as it is the same. */
export function useLiveRuns(filter: RunFilter, onChange: () => void): RunList {
  const call = useCall();
  const projectId = useProjectId();
  const { caller, can } = useAccess();
  const runs = useMemo(() => new LiveRuns(filter), [filter]);
  const [drawn, setDrawn] = useState<{ runs: LiveRuns; shown: Shown }>();
  const draw = useThrottled(() => setDrawn({ runs, shown: runs.show() }), DRAW_GAP_MS);
  const [hasOpened, setOpened] = useState(false);
  const refusal = useStream(can("runs:read") ? "events.ofProject" : "events.ofOwnRuns", caller ? {} : null, {
    onOpen: () => {
      runs.doubt();
      if (hasOpened) onChange();
      setOpened(true);
      draw();
    },
    onEvent: (event) => {
      if (event.type !== "status") return;
      runs.hear(event.run);
      draw();
      onChange();
    },
  });

  // A query, for its retries and for the banner of a lost connection. The rows are not in its cache.
  const { refetch, isFetching, error, dataUpdatedAt } = useQuery({
    queryKey: ["runs.list", projectId, filter, useId()],
    queryFn: async ({ signal }) => {
      await runs.load((cursor) => call("runs.list", { ...filter, cursor, limit: PAGE_MAX_ITEMS }, { signal }));
      if (!signal.aborted) setDrawn({ runs, shown: runs.show() });
      return null;
    },
    enabled: false,
    gcTime: 0,
  });
  const shown = drawn?.runs === runs ? drawn.shown : runs.show();
  // A page from before the stream opened would have to be loaded again.
  const goesOn = shown.needsLoad && (hasOpened || refusal !== undefined) && !isFetching && !error;
  // biome-ignore lint/correctness/useExhaustiveDependencies: A page can come so fast that no render sees it being fetched.
  useEffect(() => {
    if (goesOn) void refetch();
  }, [goesOn, refetch, dataUpdatedAt, runs]);

  const look = useCallback<RunList["look"]>(
    (view) => {
      if (runs.look(view)) draw();
    },
    [runs, draw],
  );
  return { ...shown, look, error, refusal, refetch };
}
