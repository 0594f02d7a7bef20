import "./runs.css";
import { Activity, SearchX } from "lucide-react";
import type { ReactNode } from "react";
import { paths } from "../../../core/console-paths.ts";
import { useAccess } from "../access.ts";
import { useProjectId } from "../context.ts";
import { Button, Empty, formatCount, formatTime, LinkButton, Loaded, Note, Segmented } from "../kit/index.ts";
import { useOperation } from "../operations.ts";
import { useThrottled } from "../throttle.ts";
import { Filters, NO_FILTER, PERIOD_NAMES, PERIODS, useFilter } from "./filters.tsx";
import { RunCharts } from "./run-charts.tsx";
import { RunTable } from "./run-table.tsx";
import { useLiveRuns } from "./use-live-runs.ts";
import { choiceOf, useView, type ViewProps } from "./view.ts";
import { useWorkflows } from "./words.ts";

export interface RunsPanelProps extends ViewProps {
  /** Only this workflow's runs. */
  workflow?: string;
}

/** Counting takes longer the more there is to count: this is 2 seconds for a few runs, and a minute for 100,000. */
const recountGapMs = (count: number): number => 2000 + Math.floor(count / 5000) * 3000;

function Panel({ workflow, ...props }: RunsPanelProps): ReactNode {
  const projectId = useProjectId();
  const { can } = useAccess();
  const workflows = useWorkflows();
  const [view, changeView] = useView(props);
  const filter = useFilter({ ...view, workflow: workflow ?? view.workflow });
  const recent = choiceOf(PERIOD_NAMES, view.time);
  const period = recent ?? choiceOf(PERIOD_NAMES, view.chart) ?? "24h";
  const stats = useOperation(
    "runStats.get",
    { ...filter, since: recent ? undefined : filter.since, period },
    { keepsPrevious: true },
  );
  const recount = useThrottled(() => stats.refetch(), recountGapMs(stats.data?.total.count ?? 0));
  const list = useLiveRuns(filter, recount);

  const isFiltered = Object.values({ ...filter, workflow: view.workflow }).some(Boolean);
  // With no run at all there is nothing to filter or to chart.
  const isBlank = !isFiltered && !view.time && list.rows?.length === 0 && !list.hasMore;
  const empty = isFiltered ? (
    <Empty
      icon={SearchX}
      title="No runs match"
      action={<Button onClick={() => changeView(NO_FILTER)}>Clear the filters</Button>}
    >
      One that does will appear here as it happens.
    </Empty>
  ) : (
    <Empty
      icon={Activity}
      title={can("runs:read") ? "No runs yet" : "You have started no runs yet"}
      action={!workflow && <LinkButton to={paths.project(projectId, "workflows")}>Choose a workflow</LinkButton>}
    >
      Run a workflow, and it will appear here as it happens.
    </Empty>
  );
  return (
    <div className="fw fw-runs">
      {!isBlank && (
        <>
          <div className="fw-runs-top">
            <Filters view={view} onChange={changeView} workflows={workflow ? undefined : workflows} />
            <Segmented
              label="Period of the charts"
              options={PERIOD_NAMES.map((name) => [name, PERIODS[name].title] as const)}
              value={period}
              onChange={(name) => changeView(recent ? { time: name } : { chart: name })}
            />
          </div>
          <div className="fw-runs-charts">
            <Loaded query={stats}>{(data) => <RunCharts stats={data} period={period} />}</Loaded>
          </div>
        </>
      )}
      {stats.data?.countedSince && (
        <Note>
          The charts count the newest {formatCount(stats.data.total.count)} runs, back to{" "}
          {formatTime(Date.parse(stats.data.countedSince))}.
        </Note>
      )}
      {list.refusal && <Note tone="warning">This list is not updating. {list.refusal.message}</Note>}
      <Loaded query={{ data: list.rows, error: list.rows ? null : list.error, refetch: list.refetch }}>
        {(rows) => <RunTable {...{ list, rows, filter, workflows, empty }} canAct={can("runs:write")} />}
      </Loaded>
    </div>
  );
}

/** The runs that the caller may see, live, with filters, charts and actions on many at once. It fills its parent. */
export function RunsPanel(props: RunsPanelProps): ReactNode {
  return <Panel key={useProjectId()} {...props} />;
}
