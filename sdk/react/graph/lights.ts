// What a run has done, by node. The log names a call but not its line, so where two nodes of a step could have made
// an entry, neither is lit. Nor is a branch: the log does not say which way it went.
import type { LogEntryView, RunView } from "../../../core/operations/runs.ts";
import { counted, formatCount, formatDuration, humanize } from "../kit/format.ts";
import { isStep } from "./kinds.ts";
import { type TreeNode, withInner } from "./tree.ts";

export interface Light {
  /** As `<Status>` takes it. */
  status?: string;
  note?: string;
  isUnreached?: boolean;
  /** Of a batch: the part of its items that have ended, from 0 to 1. */
  progress?: number;
}

type Entry<Type> = Extract<LogEntryView, { type: Type }>;
type Work = Entry<"call" | "wait">;

function fits(parts: string[], name: string): boolean {
  const [first = "", ...rest] = parts;
  const last = rest.pop();
  if (last === undefined) return name === first;
  let from = first.length;
  for (const part of rest) {
    const found = name.indexOf(part, from);
    if (found < 0) return false;
    from = found + part.length;
  }
  return name.startsWith(first) && name.slice(from).endsWith(last);
}

function mayHaveMade({ kind, label, loggedAs = ["", ""], signal }: TreeNode, entry: Work): boolean {
  if (entry.type === "wait")
    return (
      kind === entry.wait.kind &&
      (signal ?? entry.wait.signal) === entry.wait.signal &&
      fits(loggedAs, entry.wait.name ?? "")
    );
  if (entry.displayName !== undefined)
    return kind === "call" && label === entry.displayName && fits(loggedAs, entry.name);
  return (kind === "call" || kind === "flowStep") && fits(loggedAs, entry.name);
}

const joined = (...parts: (string | false | undefined)[]): string | undefined =>
  parts.filter(Boolean).join(" · ") || undefined;
const timeOf = (entries: { durationMs: number }[]): string =>
  formatDuration(entries.reduce((sum, one) => sum + one.durationMs, 0));

function lightOfCalls(calls: Entry<"call">[]): Light {
  const failed = calls.filter(({ error }) => error !== undefined).length;
  return {
    status: calls.at(-1)?.error === undefined ? "completed" : "failed",
    note: joined(counted(calls.length, "call"), failed > 0 && `${formatCount(failed)} failed`, timeOf(calls)),
  };
}

function lightOfWaits(entries: Entry<"wait">[], mayBeOpen: boolean): Light {
  const statuses = [...new Map(entries.map(({ wait, status }) => [wait.id, status])).values()];
  // A wait that its run has left behind gets no entry.
  const told = statuses.map((status) => (status !== "opened" ? status : mayBeOpen ? "waiting" : "canceled"));
  const counts = Array.from(
    Map.groupBy(told, humanize),
    ([name, { length }]) => `${formatCount(length)} ${name.toLowerCase()}`,
  );
  const status = told.includes("waiting") ? "waiting" : String(told.at(-1));
  return { status, note: told.length === 1 ? humanize(status) : joined(...counts) };
}

function lightOfStep(run: RunView, index: number, attempts: Entry<"attempt">[], isBatch: boolean): Light {
  // While `onFailure` runs, the run has its error and not yet its last status.
  const own = run.error && !run.status.startsWith("cancel") ? "failed" : run.status;
  const status = index < run.step ? "completed" : own;
  const tries = index === run.step ? run.attempt : (attempts.at(-1)?.attempt ?? 1);
  if (isBatch && run.progress && run.progressStep === index) {
    const { total, succeeded, failed, skipped, estimatedCount = 0 } = run.progress;
    const [ended, all] = [
      succeeded + failed + skipped,
      status === "completed" ? total : Math.max(total, estimatedCount),
    ];
    const note = joined(
      `${formatCount(ended)} of ${counted(all, "item")}`,
      failed > 0 && `${formatCount(failed)} failed`,
      skipped > 0 && `${formatCount(skipped)} skipped`,
    );
    return { status, note, progress: all > 0 ? ended / all : 0 };
  }
  const isOver = status === "completed" || status === "failed";
  return {
    status,
    note: joined(humanize(status), tries > 1 && `attempt ${tries}`, isOver && attempts.length > 0 && timeOf(attempts)),
  };
}

export function lightsOf(roots: TreeNode[], run: RunView, entries: readonly LogEntryView[]): Map<number, Light> {
  const lights = new Map<number, Light>();
  const cleanUp = roots.filter(({ kind }) => kind === "onFailure").flatMap(withInner);
  const byStep = Map.groupBy(entries, ({ step }) => step);
  if (run.status === "completed") for (const { id } of cleanUp) lights.set(id, { isUnreached: true });

  for (const [index, step] of roots.filter(isStep).entries()) {
    const inner = withInner(step);
    if (index > run.step) {
      for (const { id } of inner)
        lights.set(id, { isUnreached: true, note: id === step.id ? "Not reached" : undefined });
      continue;
    }
    const own = byStep.get(index) ?? [];
    const attempts = own.filter((entry) => entry.type === "attempt");
    lights.set(step.id, lightOfStep(run, index, attempts, step.kind === "batch"));

    // The calls of `onFailure` are logged under the step that the run ended at, after its last attempt if that is logged.
    const hasGivenUp = index === run.step && run.error !== null;
    const end = attempts.findLast(
      ({ attempt, status }) => attempt === run.attempt && ["failed", "canceled"].includes(status),
    );
    const [before, after] = [hasGivenUp && !end ? [...inner, ...cleanUp] : inner, hasGivenUp ? cleanUp : inner];
    const made = new Map<TreeNode, Work[]>();
    const makersByName = new Map<string, TreeNode[]>();
    for (const entry of own) {
      if (entry.type !== "call" && entry.type !== "wait") continue;
      const isAfter = entry.type === "call" && entry.sequence > (end?.sequence ?? Number.POSITIVE_INFINITY);
      const key = JSON.stringify([isAfter, entry.type === "call" ? [entry.name, entry.displayName] : entry.wait.id]);
      const makers = makersByName.get(key) ?? (isAfter ? after : before).filter((node) => mayHaveMade(node, entry));
      makersByName.set(key, makers);
      const [maker] = makers;
      if (maker && makers.length === 1) made.get(maker)?.push(entry) ?? made.set(maker, [entry]);
      else for (const { id } of makers) lights.set(id, { note: "The log cannot tell if it ran here" });
    }
    for (const [{ id }, work] of made) {
      const calls = work.filter((entry) => entry.type === "call");
      const waits = work.filter((entry) => entry.type === "wait");
      lights.set(
        id,
        calls.length > 0 ? lightOfCalls(calls) : lightOfWaits(waits, index === run.step && !run.error && !run.endedAt),
      );
    }
  }
  return lights;
}
