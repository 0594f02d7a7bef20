import "./inbox.css";
import { type ReactNode, useEffect, useState } from "react";
import { useCall, useRefresh } from "../../sdk/react/operations.ts";
import { useStream } from "../../sdk/react/stream.ts";
import { useThrottled } from "../../sdk/react/throttle.ts";

/** The count in the sidebar. It is on every page, so its stream is also how a page notices a lost connection. */
export function InboxMarker(): ReactNode {
  const [count, setCount] = useState(0);
  const call = useCall();
  const refresh = useRefresh();
  const reload = useThrottled(() => refresh("inbox.list", "inbox.ofProject", "inbox.alerts", "alerts.list"), 250);
  useStream(
    "inbox.events",
    {},
    {
      onEvent(event) {
        if (event.type !== "changed") return;
        setCount(event.count);
        reload();
      },
    },
  );
  useEffect(() => {
    // If it fails, the inbox shows that pushes are off, and offers to turn them on.
    if (globalThis.Notification?.permission === "granted")
      import("./device.ts")
        .then(({ resumePushes }) => resumePushes(call).then(() => refresh("pushSubscriptions.list")))
        .catch(() => {});
  }, [call, refresh]);
  return (
    count > 0 && (
      <span className="inbox-count">
        {count > 99 ? "99+" : count}
        <span className="fw-unseen"> waiting</span>
      </span>
    )
  );
}
