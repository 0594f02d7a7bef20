import type { ReactNode } from "react";
import { useSectionSegments } from "../shell/location.ts";
import { NotFound } from "../shell/page.tsx";
import { Deliveries } from "./deliveries.tsx";
import { Delivery } from "./delivery.tsx";
import { Events } from "./events.tsx";
import { Schedules } from "./schedules.tsx";
import { Webhooks } from "./webhooks.tsx";

export default function Triggers(): ReactNode {
  const [page, deliveryId] = useSectionSegments();
  if (page === undefined) return <Webhooks />;
  if (page === "deliveries") return deliveryId ? <Delivery key={deliveryId} deliveryId={deliveryId} /> : <Deliveries />;
  if (page === "schedules") return <Schedules />;
  return page === "events" ? <Events /> : <NotFound />;
}
