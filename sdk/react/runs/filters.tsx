import { X } from "lucide-react";
import { type ComponentProps, memo, type ReactNode, useEffect, useEffectEvent, useMemo, useState } from "react";
import { KEY_MAX_CHARACTERS } from "../../../core/limits.ts";
import type { StatsPeriod } from "../../../core/operations/run-stats.ts";
import type { RunFilter } from "../../../core/operations/runs.ts";
import { RUN_STATUSES } from "../../../core/run-statuses.ts";
import { Button, formatTime, humanize, Select, TextField } from "../kit/index.ts";
import { type ChangeView, choiceOf, type View } from "./view.ts";
import { type LiveWorkflow, titleOf } from "./words.ts";

export const PERIODS: Record<StatsPeriod, { title: string; hours: number }> = {
  "1h": { title: "1 hour", hours: 1 },
  "24h": { title: "24 hours", hours: 24 },
  "7d": { title: "7 days", hours: 7 * 24 },
  "30d": { title: "30 days", hours: 30 * 24 },
};
export const PERIOD_NAMES = Object.keys(PERIODS) as StatsPeriod[];

const TYPING_PAUSE_MS = 300;

const FIELDS = ["workflow", "status", "time", "since", "until", "key", "error"];
export const NO_FILTER: View = Object.fromEntries(FIELDS.map((name) => [name, undefined]));

function isoOf(time: string | undefined): string | undefined {
  const atMs = Date.parse(time ?? "");
  return Number.isNaN(atMs) ? undefined : new Date(atMs).toISOString();
}

/** As a field for a date and a time holds it. */
function localOf(time: string | undefined): string {
  const date = new Date(time ?? "");
  return isoOf(time) ? new Date(date.getTime() - date.getTimezoneOffset() * 60_000).toISOString().slice(0, 16) : "";
}

/** "The last hour" counts from when it was chosen, so the rows and an action on all of them agree. */
export function useFilter({ workflow, status, time, since, until, key, error }: View): RunFilter {
  return useMemo(() => {
    const period = choiceOf(PERIOD_NAMES, time);
    return {
      workflow: workflow || undefined,
      status: choiceOf(RUN_STATUSES, status),
      since: period ? new Date(Date.now() - PERIODS[period].hours * 3_600_000).toISOString() : isoOf(since),
      until: period ? undefined : isoOf(until),
      correlationKey: key || undefined,
      error: error || undefined,
    };
  }, [workflow, status, time, since, until, key, error]);
}

export function describeFilter(filter: RunFilter, workflows: LiveWorkflow[]): Record<string, string | undefined> {
  const { workflow, status, since, until, correlationKey, error } = filter;
  return {
    Workflow: workflow ? titleOf(workflows, workflow) : "Any",
    Status: status && humanize(status),
    "Started since": since && formatTime(Date.parse(since)),
    "Started before": until && formatTime(Date.parse(until)),
    Key: correlationKey,
    "Error contains": error,
  };
}

/** It tells of its text once the typing pauses. */
function SearchField(
  props: ComponentProps<typeof TextField> & { value: string; onText(text: string): void },
): ReactNode {
  const { value, onText, ...field } = props;
  const [typed, setTyped] = useState<string>();
  const tell = useEffectEvent((text: string) => {
    onText(text);
    setTyped(undefined);
  });
  useEffect(() => {
    const timer = typed === undefined ? undefined : setTimeout(() => tell(typed), TYPING_PAUSE_MS);
    return () => clearTimeout(timer);
  }, [typed]);
  return <TextField {...field} value={typed ?? value} onChange={({ target }) => setTyped(target.value)} />;
}

interface FiltersProps {
  view: View;
  onChange: ChangeView;
  /** Undefined where the panel is of one workflow. */
  workflows: LiveWorkflow[] | undefined;
}

export const Filters = memo(function Filters({ view, onChange, workflows }: FiltersProps): ReactNode {
  const time = choiceOf(PERIOD_NAMES, view.time) ?? (view.time || view.since || view.until ? "between" : "");
  const names = new Set([...(workflows ?? []).map(({ name }) => name), ...(view.workflow ? [view.workflow] : [])]);
  const select = (label: string, name: string, value: string, options: string[][], also: View = {}): ReactNode => (
    <Select
      label={label}
      isLabelHidden
      value={value}
      onChange={({ target }) => onChange({ ...also, [name]: target.value })}
    >
      {options.map(([option, title]) => (
        <option key={option} value={option}>
          {title}
        </option>
      ))}
    </Select>
  );
  const search = (label: string, name: string, maxLength: number): ReactNode => (
    <SearchField
      {...{ label, maxLength }}
      isLabelHidden
      type="search"
      placeholder={label}
      value={view[name] ?? ""}
      onText={(text) => onChange({ [name]: text })}
    />
  );
  const instant = (label: string, name: string): ReactNode => (
    <SearchField
      label={label}
      title={label}
      isLabelHidden
      type="datetime-local"
      max="9999-12-31T23:59"
      value={localOf(view[name])}
      onText={(text) => onChange({ time: "between", [name]: isoOf(text) })}
    />
  );
  const periods = PERIOD_NAMES.map((name) => [name, `Last ${PERIODS[name].title.replace(/^1 /, "")}`]);
  return (
    <search className="fw-runs-filters">
      {workflows &&
        select("Workflow", "workflow", view.workflow ?? "", [
          ["", "All workflows"],
          ...[...names].map((name) => [name, titleOf(workflows, name)]),
        ])}
      {select("Status", "status", view.status ?? "", [
        ["", "Any status"],
        ...RUN_STATUSES.map((one) => [one, humanize(one)]),
      ])}
      {select("Started", "time", time, [["", "Any time"], ...periods, ["between", "Between…"]], {
        since: undefined,
        until: undefined,
      })}
      {time === "between" && instant("Started since", "since")}
      {time === "between" && instant("Started before", "until")}
      {search("Exact key", "key", KEY_MAX_CHARACTERS)}
      {search("Error contains", "error", 1000)}
      {FIELDS.some((name) => view[name]) && (
        <Button tone="quiet" icon={X} onClick={() => onChange(NO_FILTER)}>
          Clear
        </Button>
      )}
    </search>
  );
});
