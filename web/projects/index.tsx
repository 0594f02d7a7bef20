import "./projects.css";
import { FolderKanban, Plus } from "lucide-react";
import type { ReactNode } from "react";
import { paths } from "../../core/console-paths.ts";
import { Empty, Link, LinkButton, Loaded, LoadMore } from "../../sdk/react/kit/index.ts";
import { useList, useOperation } from "../../sdk/react/operations.ts";
import { useSectionSegments } from "../shell/location.ts";
import { NotFound, Page } from "../shell/page.tsx";
import { NewProject } from "./new-project.tsx";

function Projects(): ReactNode {
  const projects = useList("projects.list", {});
  const isOwner = useOperation("members.me", {}).data?.role === "owner";
  const create = isOwner && (
    <LinkButton to={paths.newProject()} tone="primary" icon={Plus}>
      New project
    </LinkButton>
  );
  const empty = (
    <Empty icon={FolderKanban} title="No projects yet" action={create}>
      A project holds your workflows, agents and documents.{" "}
      {isOwner
        ? "Begin with the starter, or import a repository."
        : "Ask an owner of your organization to add you to one."}
    </Empty>
  );
  return (
    <Page title="Projects" actions={projects.data?.length !== 0 && create}>
      <Loaded query={projects} empty={empty}>
        {(all) => (
          <ul className="project-cards">
            {all.map(({ id, name, region }) => (
              <li key={id}>
                <Link to={paths.project(id)} className="fw-card">
                  <span className="sidebar-initial" aria-hidden>
                    {[...name][0]}
                  </span>
                  <strong className="fw-truncate">{name}</strong>
                  <span className="fw-muted fw-truncate">Region {region}</span>
                </Link>
              </li>
            ))}
          </ul>
        )}
      </Loaded>
      <LoadMore list={projects} />
    </Page>
  );
}

export default function ProjectsSection(): ReactNode {
  const [page] = useSectionSegments();
  return page === undefined ? <Projects /> : page === "new" ? <NewProject /> : <NotFound />;
}
