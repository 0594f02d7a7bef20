import { Archive, MessageSquare } from "lucide-react";
import type { ReactNode } from "react";
import { paths } from "../../core/console-paths.ts";
import { familyActivityOf } from "../../core/sessions/reading.ts";
import type { Activity, SessionSummary } from "../../core/sessions/state.ts";
import { useAccess } from "../../sdk/react/access.ts";
import { nameOfAgent, useAgents } from "../../sdk/react/chat/picker.tsx";
import { useSession } from "../../sdk/react/chat/session.ts";
import { useProjectId } from "../../sdk/react/context.ts";
import {
  type Column,
  Empty,
  humanize,
  Link,
  Loaded,
  LoadMore,
  Section,
  Segmented,
  Status,
  Table,
  Time,
} from "../../sdk/react/kit/index.ts";
import { useList } from "../../sdk/react/operations.ts";
import { setSearch, useSearchFields } from "../shell/location.ts";

/** Each of these has a stream of its own. The others show how they stood when the list was loaded. */
const FOLLOWED_MAX_COUNT = 8;

const SOURCES = { console: "Console", api: "API", mcp: "MCP", slack: "Slack", workflow: "Workflow" };

const ActivityOf = ({ activity }: { activity: Activity }): ReactNode =>
  activity !== "idle" && <Status status={activity} />;

function LiveActivity({ summary }: { summary: SessionSummary }): ReactNode {
  const { state } = useSession(summary.id);
  return <ActivityOf activity={state ? familyActivityOf(state) : summary.activity} />;
}

function Chats({ sessions }: { sessions: SessionSummary[] }): ReactNode {
  const projectId = useProjectId();
  const agents = useAgents();
  const { can, caller } = useAccess();
  // Without program:read, another's session can be listed and yet not be read.
  const followed = sessions
    .filter(({ activity, createdBy }) => activity !== "idle" && (can("program:read") || createdBy.id === caller?.id))
    .slice(0, FOLLOWED_MAX_COUNT);
  const columns: Column<SessionSummary>[] = [
    {
      title: "Chat",
      cell: ({ id, title, forkedFrom }) => (
        <Link className="fw-row-link" to={paths.session(projectId, id)}>
          {title || "New chat"} {forkedFrom && <span className="fw-muted">(fork)</span>}
        </Link>
      ),
    },
    {
      title: "Activity",
      isTitleHidden: true,
      cell: (one) => (followed.includes(one) ? <LiveActivity summary={one} /> : <ActivityOf activity={one.activity} />),
    },
    {
      title: "Agent",
      isSecondary: true,
      cell: ({ agent }) => <span className="fw-muted">{nameOfAgent(agents, agent)}</span>,
    },
    {
      title: "From",
      isSecondary: true,
      cell: ({ source: { kind, workflowName } }) => (
        <span className="fw-muted fw-time">
          {SOURCES[kind]}
          {workflowName && `: ${humanize(workflowName)}`}
        </span>
      ),
    },
    {
      title: "Started",
      isRight: true,
      cell: ({ createdAt }) => (
        <span className="fw-muted">
          <Time at={createdAt} />
        </span>
      ),
    },
  ];
  return <Table label="Chats" rows={sessions} columns={columns} keyOf={({ id }) => id} />;
}

export function ChatList(): ReactNode {
  const { show = "" } = useSearchFields();
  const { can, caller } = useAccess();
  const createdBy = show === "mine" ? caller?.id : undefined;
  const status = show === "archived" ? "archived" : "open";
  const list = useList("sessions.list", caller ? { status, createdBy, parentId: "none" } : null);
  const views: [string, string][] = [
    ["", "Open"],
    ["archived", "Archived"],
  ];
  if (can("sessions:read")) views.splice(1, 0, ["mine", "Mine"]);
  const empty =
    status === "archived" ? (
      <Empty icon={Archive} title="Nothing is archived">
        Archive a chat from its menu once you are done with it.
      </Empty>
    ) : (
      <Empty icon={MessageSquare} title="No chats yet">
        Write a message above. The agent works on its own copy of the files, and you review what it changes.
      </Empty>
    );
  return (
    <Section
      title="Chats"
      actions={
        <Segmented label="Which chats" options={views} value={show} onChange={(next) => setSearch({ show: next })} />
      }
    >
      <Loaded query={list} empty={empty}>
        {(sessions) => <Chats sessions={sessions} />}
      </Loaded>
      <LoadMore list={list} />
    </Section>
  );
}
