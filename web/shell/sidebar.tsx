import { Check, ChevronsUpDown, CircleUser, LogOut, Monitor, Moon, Sun } from "lucide-react";
import { type ReactNode, useState } from "react";
import { ACCOUNT_PATH, paths } from "../../core/console-paths.ts";
import { useAccess } from "../../sdk/react/access.ts";
import { ProjectContext } from "../../sdk/react/context.ts";
import { Link, Menu } from "../../sdk/react/kit/index.ts";
import { useList, useOperation } from "../../sdk/react/operations.ts";
import { PaletteButton } from "../palette/button.tsx";
import { listed, PROJECT_SECTIONS, type Section, TOP_SECTIONS } from "../sections.ts";
import { SIGN_OUT_FORM, SignOutForm } from "./sign-out.tsx";
import { chooseTheme, savedTheme } from "./theme.ts";

const THEMES = [
  ["system", "System theme", Monitor],
  ["light", "Light", Sun],
  ["dark", "Dark", Moon],
] as const;

function Entry({ section, to, current }: { section: Section; to: string; current: Section | undefined }): ReactNode {
  const { icon: Icon, title, Marker } = section;
  return (
    <Link to={to} className="sidebar-entry" aria-current={section === current ? "page" : undefined}>
      <Icon />
      <span className="fw-grow">{title}</span>
      {Marker && <Marker />}
    </Link>
  );
}

function ProjectEntries({ projectId, current }: { projectId: string; current: Section | undefined }): ReactNode {
  const access = useAccess();
  const project = useOperation("projects.get", {}).data;
  const others = useList("projects.list", {}).data ?? [];
  if (!project) return null;
  const name = (
    <>
      <span className="sidebar-initial" aria-hidden>
        {[...project.name][0]}
      </span>
      <span className="fw-grow fw-truncate">{project.name}</span>
      <ChevronsUpDown />
    </>
  );
  return (
    <div className="sidebar-group">
      <Menu button={{ className: "sidebar-switch", tone: "quiet", title: "Switch project", children: name }}>
        {others.map(({ id, name }) => (
          <Link key={id} to={paths.project(id)}>
            <span className="fw-grow fw-truncate">{name}</span>
            {id === projectId && <Check />}
          </Link>
        ))}
        <hr />
        <Link to={paths.projects()}>All projects</Link>
      </Menu>
      {listed(PROJECT_SECTIONS)
        .filter(({ isFor }) => isFor?.(access) ?? true)
        .map((section) => (
          <Entry key={section.segment} to={paths.project(projectId, section.segment)} {...{ section, current }} />
        ))}
    </div>
  );
}

function Account(): ReactNode {
  const me = useOperation("members.me", {}).data;
  const [theme, setTheme] = useState(savedTheme);
  const name = <span className="fw-grow fw-truncate">{me && (me.name ?? me.email ?? "Owner")}</span>;
  return (
    <Menu button={{ className: "sidebar-switch", tone: "quiet", icon: CircleUser, title: "Account", children: name }}>
      {THEMES.map(([value, title, Icon]) => (
        <button
          key={value}
          type="button"
          aria-pressed={value === theme}
          onClick={() => {
            chooseTheme(value);
            setTheme(value);
          }}
        >
          <Icon />
          <span className="fw-grow">{title}</span>
          {value === theme && <Check />}
        </button>
      ))}
      <hr />
      <a href={ACCOUNT_PATH}>
        <CircleUser />
        Account and organizations
      </a>
      <button type="submit" form={SIGN_OUT_FORM}>
        <LogOut />
        Sign out
      </button>
    </Menu>
  );
}

export function Sidebar({
  projectId,
  current,
}: {
  projectId: string | undefined;
  current: Section | undefined;
}): ReactNode {
  const organization = useOperation("members.me", {}).data?.organization;
  return (
    <nav className="sidebar" aria-label="Main">
      <Link to={paths.projects()} className="sidebar-brand">
        <img src="/icon.svg" alt="Foldwork" width={20} height={20} />
        <span className="fw-truncate">{organization?.name}</span>
      </Link>
      <div className="sidebar-group">
        <PaletteButton projectId={projectId} />
        {listed(TOP_SECTIONS).map((section) => (
          <Entry key={section.segment} to={`/${section.segment}`} {...{ section, current }} />
        ))}
      </div>
      {projectId && (
        <ProjectContext value={projectId}>
          <ProjectEntries {...{ projectId, current }} />
        </ProjectContext>
      )}
      <div className="fw-grow" />
      <Account />
      <SignOutForm />
    </nav>
  );
}
