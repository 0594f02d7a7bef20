import { type ReactNode, useMemo, useState } from "react";
import type { LogEntryView } from "../../../core/operations/runs.ts";
import { formatCount, Note, Section, Segmented } from "../kit/index.ts";
import { type ChangeView, choiceOf, type View } from "./view.ts";
import { VirtualList } from "./virtual-list.tsx";

const LEVELS = ["debug", "info", "warn", "error"] as const;
const CHOICES = [
  ["debug", "All"],
  ["info", "Info"],
  ["warn", "Warnings"],
  ["error", "Errors"],
] as const;

const CLOCK = new Intl.DateTimeFormat(undefined, {
  hour: "2-digit",
  minute: "2-digit",
  second: "2-digit",
  fractionalSecondDigits: 3,
  hourCycle: "h23",
});

interface LogsProps {
  entries: LogEntryView[];
  droppedCount: number;
  isLive: boolean;
  view: View;
  changeView: ChangeView;
}

export function Logs({ entries, droppedCount, isLive, view, changeView }: LogsProps): ReactNode {
  // The last lines come together with the end.
  const [follows] = useState(isLive);
  const least = choiceOf(LEVELS, view.level) ?? "debug";
  const lines = useMemo(
    () =>
      entries
        .filter((entry) => entry.type === "log")
        .filter(({ level }) => LEVELS.indexOf(level) >= LEVELS.indexOf(least)),
    [entries, least],
  );
  const levels = (
    <Segmented
      label="Least level of the lines shown"
      options={CHOICES}
      value={least}
      onChange={(level) => changeView({ level: level === "debug" ? undefined : level })}
    />
  );
  return (
    <Section title="Logs" actions={levels}>
      {droppedCount > 0 && (
        <Note>
          The first {formatCount(droppedCount)} lines and step calls are left out here. <code>foldwork logs</code>{" "}
          prints them all.
        </Note>
      )}
      {lines.length === 0 ? (
        <p className="fw-muted">
          {least === "debug"
            ? "Nothing has been logged. What a step prints with console.log shows here."
            : "Nothing has been logged at this level or above."}
        </p>
      ) : (
        <VirtualList
          key={least}
          label="Logs"
          items={lines}
          keyOf={({ sequence }) => sequence}
          rowHeight={25}
          follows={follows}
        >
          {({ at, level, text }) => (
            <div className="fw-log-line fw-mono" data-level={level}>
              <time dateTime={at}>{CLOCK.format(Date.parse(at))}</time>
              <span>{level}</span>
              <span>{text}</span>
            </div>
          )}
        </VirtualList>
      )}
    </Section>
  );
}
