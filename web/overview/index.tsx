import "../projects/projects.css";
import "./overview.css";
import { Workflow } from "lucide-react";
import type { ReactNode } from "react";
import { paths } from "../../core/console-paths.ts";
import { useAccess } from "../../sdk/react/access.ts";
import { useProjectId } from "../../sdk/react/context.ts";
import { Copyable, humanize, Link, LinkButton, Loaded, Section } from "../../sdk/react/kit/index.ts";
import { useList, useOperation } from "../../sdk/react/operations.ts";
import { Page } from "../shell/page.tsx";
import { NoWorkflows } from "../workflows/no-workflows.tsx";
import { FirstFiles } from "./first-files.tsx";
import { LiveVersion } from "./live-version.tsx";
import { RecentRuns } from "./recent-runs.tsx";

const SHOWN_WORKFLOWS_COUNT = 6;

function Activity(): ReactNode {
  const projectId = useProjectId();
  const list = useList("workflows.list", {}, { loadsAll: true });
  return (
    <Loaded query={list} empty={<NoWorkflows />}>
      {(workflows) => {
        const titleOf = (name: string): string =>
          workflows.find((one) => one.name === name)?.displayName ?? humanize(name);
        return (
          <>
            <Section
              title="Workflows"
              actions={
                <LinkButton isSmall to={paths.project(projectId, "workflows")}>
                  All workflows
                </LinkButton>
              }
            >
              <ul className="project-cards overview-workflows">
                {workflows.slice(0, SHOWN_WORKFLOWS_COUNT).map(({ name, description }) => (
                  <li key={name}>
                    <Link className="fw-card" to={paths.workflow(projectId, name)}>
                      <Workflow />
                      <strong className="fw-truncate">{titleOf(name)}</strong>
                      <span className="fw-muted fw-truncate">{description ?? name}</span>
                    </Link>
                  </li>
                ))}
              </ul>
            </Section>
            <RecentRuns titleOf={titleOf} />
          </>
        );
      }}
    </Loaded>
  );
}

function Contents({ gitUrl, mcpUrl }: { gitUrl: string; mcpUrl: string }): ReactNode {
  const { can } = useAccess();
  const files = useOperation("files.list", can("program:read") ? { limit: 1 } : null);
  const head = files.data?.commitSha;
  const lastImport = useOperation("remote.status", head === null ? {} : null).data?.latestImport ?? undefined;
  if (can("program:read") && !files.data) return <Loaded query={files}>{() => null}</Loaded>;
  if (head === null && can("program:write")) return <FirstFiles {...{ gitUrl, lastImport }} />;
  return (
    <>
      {head && <LiveVersion head={head} />}
      <Activity />
      <div className="overview-addresses">
        <Section title="Use it from an MCP client" description="Its tools, for Claude, Cursor or any other client.">
          <Copyable text={mcpUrl} label="Copy the MCP URL" />
        </Section>
        {head && (
          <Section title="Clone it with git" description="Give any user name, and a token as the password.">
            <Copyable text={gitUrl} label="Copy the git URL" />
          </Section>
        )}
      </div>
    </>
  );
}

export default function Overview(): ReactNode {
  const project = useOperation("projects.get", {});
  return (
    <Page title={project.data?.name ?? "Overview"}>
      <Loaded query={project}>{(view) => <Contents {...view} />}</Loaded>
    </Page>
  );
}
