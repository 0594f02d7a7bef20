import { WifiOff } from "lucide-react";
import { type ReactNode, Suspense, useCallback, useState } from "react";
import { usePathname } from "wouter/use-browser-location";
import { ACCOUNT_PATH } from "../../core/console-paths.ts";
import { hasCode } from "../../sdk/react/connection.ts";
import { ProjectContext } from "../../sdk/react/context.ts";
import { Loaded, Loading } from "../../sdk/react/kit/index.ts";
import { useOperation } from "../../sdk/react/operations.ts";
import { useIsConnected } from "../../sdk/react/provider.tsx";
import { PROJECT_SECTIONS, TOP_SECTIONS } from "../sections.ts";
import { CrashGuard } from "./crash.tsx";
import { useSegments } from "./location.ts";
import { NotFound, OpenSidebar } from "./page.tsx";
import { useIsInChosenOrganization, useOtherTabs } from "./session.ts";
import { Sidebar } from "./sidebar.tsx";

/** A project's pages can count on `useAccess` having its answer. */
function InProject({ children }: { children: ReactNode }): ReactNode {
  const access = useOperation("access.get", {});
  const isElsewhere = useIsInChosenOrganization() === false;
  if (hasCode(access.error, "not_found")) return <NotFound />;
  return (
    <>
      {isElsewhere && (
        <p className="shell-offline">
          This project is in another of your organizations. <a href={ACCOUNT_PATH}>Switch</a>
        </p>
      )}
      <Loaded query={access}>{() => children}</Loaded>
    </>
  );
}

export function Shell(): ReactNode {
  useOtherTabs();
  const [first = "projects", second, third = ""] = useSegments();
  const projectId = first === "projects" && second?.startsWith("prj_") ? second : undefined;
  const section = projectId
    ? PROJECT_SECTIONS.find(({ segment }) => segment === third)
    : TOP_SECTIONS.find(({ segment }) => segment === first);

  // The sidebar keeps the last project while the inbox or the organization's settings are shown.
  const [lastProjectId, setLastProjectId] = useState(projectId);
  if (projectId && projectId !== lastProjectId) setLastProjectId(projectId);

  // On a phone it is a drawer, which closes when the page changes.
  const path = usePathname();
  const [openAt, setOpenAt] = useState<string>();
  if (openAt !== undefined && openAt !== path) setOpenAt(undefined);
  const openSidebar = useCallback(() => setOpenAt(path), [path]);

  const pages = section ? <section.Pages /> : <NotFound />;
  return (
    <div className="shell" data-sidebar={openAt === path ? "open" : undefined}>
      <Sidebar projectId={lastProjectId} current={section} />
      <button type="button" className="shell-scrim" aria-label="Close the menu" onClick={() => setOpenAt(undefined)} />
      <main className="shell-main">
        <div role="status">
          {!useIsConnected() && (
            <div className="shell-offline">
              <WifiOff />
              The connection was lost. Reconnecting…
            </div>
          )}
        </div>
        <OpenSidebar value={openSidebar}>
          <ProjectContext value={projectId}>
            <CrashGuard key={`${projectId}/${section?.segment}`}>
              <Suspense fallback={<Loading />}>{projectId ? <InProject>{pages}</InProject> : pages}</Suspense>
            </CrashGuard>
          </ProjectContext>
        </OpenSidebar>
      </main>
    </div>
  );
}
