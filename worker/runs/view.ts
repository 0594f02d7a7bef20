import type { Run } from "../../core/engine/run.ts";
import { viewOf } from "../../core/engine/views.ts";
import type { RunError, RunView } from "../../core/operations/runs.ts";
import { isInline } from "../../core/values.ts";
import type { ProjectHandle } from "../projects/project-handle.ts";
import { findRun } from "./find.ts";
import { loadValue } from "./values.ts";

/** With all of its values, however large. */
export async function viewOfRun(project: ProjectHandle, run: Run): Promise<RunView> {
  let input: unknown;
  try {
    input = await loadValue(project, run.input);
  } catch (error) {
    // A later start of its burst deletes the input that it replaces.
    const later = run.debounceKey === undefined ? run : await findRun(project, run.id);
    if (later.input === run.input) throw error;
    return viewOfRun(project, later);
  }
  const result = run.status === "completed" ? await loadValue(project, run.value) : null;
  const error = run.error?.whole ? ((await loadValue(project, run.error.whole)) as RunError) : run.error;
  return viewOf(run, input, result, error ?? null);
}

/** With only the values that are at hand. */
export function listedViewOf(run: Run): RunView {
  const omitted: RunView["omitted"] = [];
  const inline = (field: "input" | "result", value: string): unknown => {
    if (isInline(value)) return JSON.parse(value);
    omitted.push(field);
    return undefined;
  };
  const input = inline("input", run.input);
  const result = run.status === "completed" ? inline("result", run.value) : null;
  if (run.error?.whole) omitted.push("error");
  const error = run.error ? { name: run.error.name, message: run.error.message, stack: run.error.stack } : null;
  return { ...viewOf(run, input, result, error), omitted: omitted.length > 0 ? omitted : undefined };
}
