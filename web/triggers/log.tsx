// What the delivery log's two pages share.
import type { ReactNode } from "react";
import type { DeliveryOutcome, DeliveryView } from "../../core/operations/deliveries.ts";
import { useAccess } from "../../sdk/react/access.ts";
import { Badge, formatCount, type Tone } from "../../sdk/react/kit/index.ts";
import { useSearchFields } from "../shell/location.ts";

export const OUTCOMES: Record<DeliveryOutcome, [title: string, tone: Tone]> = {
  accepted: ["Accepted", "success"],
  refused: ["Refused", "danger"],
  filtered: ["Filtered out", "neutral"],
  duplicate: ["Duplicate", "neutral"],
  handshake: ["Handshake", "accent"],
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

export const reasonOf = ({ outcome, reason }: DeliveryView): string =>
  outcome === "filtered" ? "No workflow's filter wanted it." : reason;

/** The project's log, or that of the member's own webhooks, which is all that some may read. */
export function useLog(): { group: "deliveries" | "ownDeliveries"; whose: "mine" | undefined } {
  const { whose } = useSearchFields();
  const isOwn = !useAccess().can("webhooks:read") || whose === "mine";
  return isOwn ? { group: "ownDeliveries", whose: "mine" } : { group: "deliveries", whose: undefined };
}
