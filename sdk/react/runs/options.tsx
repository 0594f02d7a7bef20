// What is said and asked before an action, on one run and on many alike.
import type { ReactNode } from "react";
import type { BulkAction } from "../../../core/operations/operating.ts";
import { Checkbox, TextField, textOf } from "../kit/index.ts";

export const ACTION_EFFECTS: Record<BulkAction, string> = {
  pause:
    "A paused run finishes the work in hand, and then waits until it is resumed. Signals and timers are kept for it.",
  resume: "A paused run goes on from where it was held.",
  cancel: "A canceled run stops at once, and so do the runs that it called. What it has already done is not undone.",
  move: "A moved run goes on with the live version of its workflow. The steps that it has passed must be the same there, and it must not be in the middle of one.",
  retry:
    "A retry is a new run that begins at the step where the old one stopped. Steps that had finished are not done again.",
};

export const ReasonField = (): ReactNode => (
  <TextField label="Reason" name="reason" maxLength={1000} hint="Optional. It is kept with the run." />
);

export const ForceField = (): ReactNode => (
  <Checkbox
    name="force"
    label="Also if the step under way has changed"
    hint="What it has recorded so far may not fit the new code."
  />
);

export const LiveVersionField = (): ReactNode => (
  <Checkbox
    name="live"
    label="Use the live version"
    hint="Choose this if you have deployed a fix. Otherwise a retry runs the same code as before."
  />
);

export const FailedItemsField = (): ReactNode => (
  <Checkbox
    name="failedItems"
    label="Only the failed items"
    hint="Of a run's latest batch, also where the run completed."
  />
);

interface Options {
  reason: string | undefined;
  force: boolean;
  deployment: "own" | "live";
  failedItems: boolean;
}

export function optionsOf(fields: FormData): Options {
  return {
    reason: textOf(fields, "reason") || undefined,
    force: fields.has("force"),
    deployment: fields.has("live") ? "live" : "own",
    failedItems: fields.has("failedItems"),
  };
}
