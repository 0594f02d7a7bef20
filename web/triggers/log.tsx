// What the delivery log's two pages share.
import type { ReactNode } from "react";
import type { DeliveryAction, DeliveryOutcome, DeliveryView } from "../../core/operations/deliveries.ts";
import { useAccess } from "../../sdk/react/access.ts";
import { Badge, formatCount, type Tone } from "../../sdk/react/kit/index.ts";
import { useSearchFields } from "../shell/location.ts";
import { useTitleOf } from "../workflows/live.tsx";

export const OUTCOMES: Record<DeliveryOutcome, [title: string, tone: Tone]> = {
  accepted: ["Accepted", "success"],
  refused: ["Refused", "danger"],
  filtered: ["Filtered out", "neutral"],
  duplicate: ["Duplicate", "neutral"],
  handshake: ["Handshake", "accent"],
};

export const ACTIONS: Record<DeliveryAction["action"], string> = {
  started: "Started a run",
  debounced: "Went into a run that waits for more",
  joined: "Found its run under way, and added nothing",
  canceled: "Canceled a run",
  signalled: "Sent a signal to a run",
  discarded: "Found no run to act on",
  skipped: "Was skipped",
};

export function Outcome({ outcome, count }: Pick<DeliveryView, "outcome" | "count">): ReactNode {
  const [title, tone] = OUTCOMES[outcome];
  return (
    <Badge tone={tone}>
      {title}
      {count > 1 && ` × ${formatCount(count)}`}
    </Badge>
  );
}

/** The server's reason, but without the code's names. */
export function Reason({ outcome, reason, actions }: DeliveryView): ReactNode {
  const titleOf = useTitleOf();
  if (outcome === "filtered") return "No workflow's filter wanted it.";
  if (outcome === "duplicate") return "It has the id of an earlier delivery, so nothing more was done.";
  if (outcome !== "accepted") return reason;
  return [
    ...new Set(
      actions.map(({ action, workflowName }) => `${titleOf(workflowName)}: ${ACTIONS[action].toLowerCase()}.`),
    ),
  ].join(" ");
}

/** The project's log, or that of the member's own webhooks, which is all that some may read. */
export function useLog(): { group: "deliveries" | "ownDeliveries"; whose: "mine" | undefined } {
  const { whose } = useSearchFields();
  const isOwn = !useAccess().can("webhooks:read") || whose === "mine";
  return isOwn ? { group: "ownDeliveries", whose: "mine" } : { group: "deliveries", whose: undefined };
}
