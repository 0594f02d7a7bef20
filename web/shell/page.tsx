import { ChevronRight, Compass, PanelLeft } from "lucide-react";
import { createContext, Fragment, type ReactNode, use, useEffect } from "react";
import { usePathname } from "wouter/use-browser-location";
import { paths } from "../../core/console-paths.ts";
import { Button, classes, Empty, Link, LinkButton } from "../../sdk/react/kit/index.ts";

export const OpenSidebar = createContext((): void => {});

export interface Place {
  title: string;
  to: string;
}

export interface PageProps {
  title: string;
  /** The pages above it. */
  crumbs?: Place[];
  /** Beside the title, such as a status. */
  marker?: ReactNode;
  actions?: ReactNode;
  /** The one whose path is the longest start of this page's is marked. */
  tabs?: Place[];
  /** wide and narrow scroll as a whole. full gives its children all the room, and they scroll themselves. */
  layout?: "wide" | "narrow" | "full";
  children: ReactNode;
}

const reveal = (tab: HTMLElement | null): void => void tab?.scrollIntoView({ inline: "center", block: "nearest" });

function Tabs({ tabs }: { tabs: Place[] }): ReactNode {
  const path = `${usePathname()}/`;
  const [current] = tabs
    .filter(({ to }) => path.startsWith(`${to}/`))
    .sort((one, other) => other.to.length - one.to.length);
  return (
    <nav className="page-tabs" aria-label="Pages of this section">
      {tabs.map((tab) => (
        <Link
          key={tab.to}
          to={tab.to}
          ref={tab === current ? reveal : undefined}
          aria-current={tab === current ? "page" : undefined}
        >
          {tab.title}
        </Link>
      ))}
    </nav>
  );
}

export function Page({ title, crumbs = [], marker, actions, tabs, layout = "wide", children }: PageProps): ReactNode {
  useEffect(() => {
    document.title = `${title} · Foldwork`;
  }, [title]);
  return (
    <>
      <header className="page-header">
        <Button className="page-menu" tone="quiet" icon={PanelLeft} label="Open the menu" onClick={use(OpenSidebar)} />
        <div className="page-title">
          {crumbs.map((crumb) => (
            <Fragment key={crumb.to}>
              <Link to={crumb.to} className="fw-muted fw-truncate">
                {crumb.title}
              </Link>
              <ChevronRight className="fw-muted" />
            </Fragment>
          ))}
          <h1 className="fw-truncate">{title}</h1>
          {marker}
        </div>
        {actions && <div className="fw-row">{actions}</div>}
      </header>
      {tabs && <Tabs tabs={tabs} />}
      {/* A part that scrolls must be within the keyboard's reach. */}
      <div className={classes("page-body", `page-${layout}`)} tabIndex={layout === "full" ? undefined : 0}>
        {layout === "full" ? children : <div className="page-content">{children}</div>}
      </div>
    </>
  );
}

export function NotFound({
  children = "There is nothing at this address, or it is not shared with you.",
}: {
  children?: ReactNode;
}): ReactNode {
  return (
    <Page title="Not found">
      <Empty
        icon={Compass}
        title="Nothing here"
        action={<LinkButton to={paths.projects()}>See your projects</LinkButton>}
      >
        {children}
      </Empty>
    </Page>
  );
}
