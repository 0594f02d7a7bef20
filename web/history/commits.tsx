import "./history.css";
import { GitCommitHorizontal, X } from "lucide-react";
import type { ReactNode } from "react";
import { paths } from "../../core/console-paths.ts";
import type { CommitView } from "../../core/operations/history.ts";
import { Diff } from "../../sdk/react/content/diff.tsx";
import { useProjectId } from "../../sdk/react/context.ts";
import {
  Badge,
  Button,
  Empty,
  Facts,
  Link,
  LinkButton,
  Loaded,
  Loading,
  LoadMore,
  Note,
  Select,
  shortSha,
  Table,
  Time,
} from "../../sdk/react/kit/index.ts";
import { useList, useOperation } from "../../sdk/react/operations.ts";
import { Who } from "../../sdk/react/who.tsx";
import { setSearch, useSearchFields } from "../shell/location.ts";
import { Page } from "../shell/page.tsx";
import { historyPath, refName, tabsOf } from "./places.ts";

export const subjectOf = ({ message }: CommitView): string => message.trim().split("\n", 1)[0] || "No message";

export function useCommit(sha: string): CommitView | undefined {
  return useOperation("history.log", { ref: sha, limit: 1 }, { isImmutable: true }).data?.items[0];
}

function Live({ sha }: { sha: string }): ReactNode {
  return (
    useOperation("deployments.list", { limit: 1 }).data?.items[0]?.commitSha === sha && (
      <Badge tone="success">Live</Badge>
    )
  );
}

export function Differences(compared: { at: string; from?: string }): ReactNode {
  const list = useList("history.diff", { ref: compared.at, from: compared.from }, { isImmutable: true });
  return (
    <>
      <Loaded query={list} empty={<Note>It changes no file.</Note>}>
        {(files) => <Diff files={files} />}
      </Loaded>
      <LoadMore list={list} />
    </>
  );
}

export function Commits(): ReactNode {
  const projectId = useProjectId();
  const { ref = "main", path } = useSearchFields();
  const head = useOperation("history.find", { ref });
  const sha = head.data?.commitSha;
  const list = useList("history.log", sha ? { ref: sha, path } : null, { isImmutable: true, loadsAtLeast: 20 });
  const names = new Set([ref, ...(useList("history.refs", { limit: 200 }).data ?? []).map(({ name }) => name)]);
  const empty = (
    <Empty
      icon={GitCommitHorizontal}
      title="No commits"
      action={<LinkButton to={paths.file(projectId, path ?? "")}>Open the files</LinkButton>}
    >
      Each time that changes {path && `to ${path} `}are published or pushed, they are listed here.
    </Empty>
  );
  const table = (commits: CommitView[]): ReactNode => (
    <Table
      label="Commits"
      rows={commits}
      keyOf={(commit) => commit.sha}
      columns={[
        {
          title: "Change",
          cell: (commit) => (
            <>
              <Link className="fw-row-link" to={paths.commit(projectId, commit.sha)}>
                {subjectOf(commit)}
              </Link>{" "}
              <Live sha={commit.sha} />
            </>
          ),
        },
        { title: "By", isSecondary: true, cell: ({ author }) => <Who id={author.name} /> },
        {
          title: "Commit",
          isSecondary: true,
          isRight: true,
          cell: (commit) => <code className="fw-muted">{shortSha(commit.sha)}</code>,
        },
        { title: "When", isRight: true, cell: ({ committedAt }) => <Time at={committedAt} /> },
      ]}
    />
  );
  return (
    <Page title="History" tabs={tabsOf(projectId)}>
      <div className="fw-stack">
        <div className="fw-row history-filters">
          <Select
            label="Branch or tag"
            isLabelHidden
            value={ref}
            onChange={({ target }) => setSearch({ ref: target.value })}
          >
            {Array.from(names, (name) => (
              <option key={name} value={name}>
                {refName(name)}
              </option>
            ))}
          </Select>
          {path && (
            <Button icon={X} title="Show the commits of all files" onClick={() => setSearch({ path: undefined })}>
              <span className="fw-truncate">{path}</span>
            </Button>
          )}
        </div>
        <Loaded query={head}>
          {() =>
            sha ? (
              <Loaded query={list} empty={list.hasNextPage ? <Loading /> : empty}>
                {table}
              </Loaded>
            ) : (
              empty
            )
          }
        </Loaded>
        <LoadMore list={list} />
      </div>
    </Page>
  );
}

export function Commit({ sha }: { sha: string }): ReactNode {
  const projectId = useProjectId();
  const log = useOperation("history.log", { ref: sha, limit: 1 });
  const commit = log.data?.items[0];
  const body = commit?.message.trim().replace(/^.*/, "").trim();
  return (
    <Page
      title={refName(sha)}
      crumbs={[{ title: "History", to: historyPath(projectId) }]}
      marker={<Live sha={sha} />}
      actions={commit && <LinkButton to={paths.file(projectId, "", { ref: commit.sha })}>Browse its files</LinkButton>}
    >
      <Loaded query={log}>
        {() =>
          commit && (
            <>
              <div className="fw-stack history-message">
                <h2>{subjectOf(commit)}</h2>
                {body && <p>{body}</p>}
              </div>
              <Facts
                facts={{
                  By: <Who id={commit.author.name} />,
                  When: <Time at={commit.committedAt} />,
                  Commit: <code>{shortSha(commit.sha)}</code>,
                  Follows: commit.parents.length > 0 && (
                    <span className="fw-row">
                      {commit.parents.map((parent) => (
                        <Link key={parent} className="fw-mono" to={paths.commit(projectId, parent)}>
                          {shortSha(parent)}
                        </Link>
                      ))}
                    </span>
                  ),
                }}
              />
              <Differences key={commit.sha} at={commit.sha} />
            </>
          )
        }
      </Loaded>
    </Page>
  );
}
