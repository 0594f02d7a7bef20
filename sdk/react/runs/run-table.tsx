import { useVirtualizer } from "@tanstack/react-virtual";
import { ArrowUp } from "lucide-react";
import { memo, type ReactNode, useEffect, useRef, useState } from "react";
import { paths } from "../../../core/console-paths.ts";
import { PAGE_MAX_ITEMS } from "../../../core/limits.ts";
import { useProjectId } from "../context.ts";
import { Badge, Button, Checkbox, counted, ErrorNote, Link, Loading, Status, Time } from "../kit/index.ts";
import { BulkBar, type BulkTarget } from "./bulk.tsx";
import type { RunRow } from "./live-runs.ts";
import type { RunList } from "./use-live-runs.ts";
import { formatTook, type LiveWorkflow, SOURCES, titleOf } from "./words.ts";

/** As in runs.css. */
const ROW_HEIGHT_PX = 40;

const NONE: ReadonlySet<string> = new Set();

interface RowProps {
  run: RunRow;
  index: number;
  title: string;
  /** Undefined for one who cannot act on runs. */
  isChosen: boolean | undefined;
  isLocked: boolean;
  choose(change: (chosen: ReadonlySet<string>) => ReadonlySet<string>): void;
}

const Row = memo(function Row({ run, index, title, isChosen, isLocked, choose }: RowProps): ReactNode {
  const projectId = useProjectId();
  const status = run.left === "unknown" ? "changed" : run.status;
  return (
    <tr aria-rowindex={index + 2} data-chosen={isChosen || undefined} style={{ top: index * ROW_HEIGHT_PX }}>
      {isChosen !== undefined && (
        <td className="fw-runs-choice">
          <Checkbox
            label={`Choose ${run.correlationKey ?? run.id}`}
            isLabelHidden
            checked={isChosen}
            disabled={isLocked}
            onChange={() => choose((chosen) => chosen.symmetricDifference(new Set([run.id])))}
          />
        </td>
      )}
      <td className="fw-runs-status">
        <Status status={status} />
      </td>
      <td className="fw-runs-name">
        <Link className="fw-row-link fw-truncate" to={paths.run(projectId, run.id)}>
          {title}
        </Link>
        {run.isDraft && <Badge>Draft</Badge>}
        {run.correlationKey && <span className="fw-muted fw-truncate">{run.correlationKey}</span>}
      </td>
      <td className="fw-runs-error fw-truncate">{run.status === "failed" && run.error?.message.slice(0, 300)}</td>
      <td className="fw-runs-source">{SOURCES[run.source]}</td>
      <td className="fw-runs-took">{formatTook(run)}</td>
      <td className="fw-runs-time">
        <Time at={run.createdAt} />
      </td>
    </tr>
  );
});

interface RunTableProps extends Pick<BulkTarget, "filter"> {
  list: RunList;
  rows: RunRow[];
  workflows: LiveWorkflow[];
  canAct: boolean;
  empty: ReactNode;
}

export function RunTable({ list, rows, filter, workflows, canAct, empty }: RunTableProps): ReactNode {
  const scroller = useRef<HTMLDivElement>(null);
  const [chosen, setChosen] = useState(NONE);
  const [isAll, setAll] = useState(false);
  const [isScrolled, setScrolled] = useState(false);
  const virtualizer = useVirtualizer({
    count: rows.length,
    getScrollElement: () => scroller.current,
    estimateSize: () => ROW_HEIGHT_PX,
    overscan: 5,
  });
  const items = virtualizer.getVirtualItems();
  const first = items[0]?.index ?? 0;
  const last = items.at(-1)?.index ?? 0;
  const isHeld = isScrolled || chosen.size > 0;
  const { look, newCount } = list;
  useEffect(() => look({ first, last, isHeld }), [look, first, last, isHeld]);

  function chooseAll(all: boolean): void {
    setChosen(NONE);
    setAll(all);
  }
  function showNew(): void {
    setChosen(NONE);
    scroller.current?.scrollTo({ top: 0 });
  }
  return (
    <div className="fw-runs-list">
      <div
        ref={scroller}
        className="fw-runs-scroller"
        onScroll={({ currentTarget }) => setScrolled(currentTarget.scrollTop > 0)}
      >
        {rows.length === 0 && !list.hasMore ? (
          empty
        ) : (
          <table aria-label="Runs" aria-rowcount={list.hasMore ? -1 : rows.length + 1}>
            <thead>
              <tr aria-rowindex={1}>
                {canAct && (
                  <th className="fw-runs-choice">
                    <Checkbox
                      label="Choose all that the filter finds"
                      isLabelHidden
                      checked={isAll}
                      onChange={() => chooseAll(!isAll)}
                    />
                  </th>
                )}
                <th className="fw-runs-status">
                  <span>Status</span>
                </th>
                <th className="fw-runs-name">Workflow</th>
                <th className="fw-runs-error">Error</th>
                <th className="fw-runs-source">Started by</th>
                <th className="fw-runs-took">Took</th>
                <th className="fw-runs-time">Started</th>
              </tr>
            </thead>
            <tbody style={{ height: virtualizer.getTotalSize() }}>
              {rows.slice(first, last + 1).map((run, offset) => (
                <Row
                  key={run.id}
                  run={run}
                  index={first + offset}
                  title={titleOf(workflows, run.workflowName)}
                  isChosen={canAct ? isAll || chosen.has(run.id) : undefined}
                  isLocked={isAll || (chosen.size >= PAGE_MAX_ITEMS && !chosen.has(run.id))}
                  choose={setChosen}
                />
              ))}
            </tbody>
          </table>
        )}
        {list.error ? <ErrorNote error={list.error} /> : list.hasMore && <Loading />}
        {list.error && <Button onClick={() => list.refetch()}>Try again</Button>}
        {(isAll || chosen.size > 0) && <div className="fw-runs-room" />}
      </div>
      {isHeld && newCount > 0 && (
        <Button className="fw-runs-new" tone="primary" isSmall icon={ArrowUp} onClick={showNew}>
          {newCount === Infinity ? "Many new runs" : counted(newCount, "new run")}
        </Button>
      )}
      {(isAll || chosen.size > 0) && (
        <BulkBar target={{ filter, runIds: isAll ? undefined : [...chosen] }} onClear={() => chooseAll(false)} />
      )}
    </div>
  );
}
