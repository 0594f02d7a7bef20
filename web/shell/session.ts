// All tabs share one sign-in, and the organization that was chosen for it.
import { useEffect } from "react";
import { useAccess } from "../../sdk/react/access.ts";
import { useOperation, useRefresh } from "../../sdk/react/operations.ts";

/** Signing in and choosing an organization both end in a console that starts, which tells the others. */
export function useOtherTabs(): void {
  const refresh = useRefresh();
  useEffect(() => {
    const tabs = new BroadcastChannel("foldwork.started");
    tabs.onmessage = (): void => void refresh();
    tabs.postMessage(null);
    return () => tabs.close();
  }, [refresh]);
}

/** Whether the project is in the organization that requests go to when they name no project. Undefined until known. */
export function useIsInChosenOrganization(): boolean | undefined {
  const me = useOperation("members.me", {}).data;
  const { caller } = useAccess();
  return me && caller && me.id === caller.id;
}
