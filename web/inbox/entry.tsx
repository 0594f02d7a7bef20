import { Bot, CircleDollarSign, type LucideIcon, Plug, Workflow } from "lucide-react";
import type { ReactNode } from "react";
import { paths } from "../../core/console-paths.ts";
import type { InboxEntry } from "../../core/operations/inbox.ts";
import { ProjectContext } from "../../sdk/react/context.ts";
import { humanize, Link, Time } from "../../sdk/react/kit/index.ts";
import { Who } from "../../sdk/react/who.tsx";
import { Answer } from "./answers.tsx";

const ICONS: Record<InboxEntry["kind"], LucideIcon> = {
  approval: Workflow,
  ask: Plug,
  request: Bot,
  cap: CircleDollarSign,
};

interface Origin {
  asker: ReactNode;
  runId?: string;
  sessionId?: string;
  sessionTitle?: string;
  until?: string;
}

function originOf(entry: InboxEntry): Origin {
  if (entry.kind === "approval") return { ...entry, asker: humanize(entry.workflowName) };
  if (entry.kind !== "ask") return { ...entry, asker: `${entry.isSubagent ? "Subagent" : "Agent"} ${entry.agent}` };
  const { runId, sessionId, caller, expiresAt } = entry.ask;
  const asker = sessionId ? "An agent" : runId ? "A workflow" : (caller.externalUserId ?? <Who id={caller.id} />);
  return { asker, runId, sessionId, until: expiresAt };
}

export function Entry({ entry }: { entry: InboxEntry }): ReactNode {
  const { id, projectId, projectName, since, mayOpen } = entry;
  const { asker, runId, sessionId, sessionTitle, until } = originOf(entry);
  const Icon = ICONS[entry.kind];
  return (
    <ProjectContext value={projectId}>
      <article className="fw-card inbox-entry" aria-label={entry.title}>
        <header>
          <Icon />
          <span className="fw-grow fw-truncate">
            <strong>{asker}</strong> in {projectName}
          </span>
          <Link to={paths.inboxEntry(projectId, id)} title="This entry's own page">
            <Time at={since} />
          </Link>
        </header>
        <Answer entry={entry} />
        <footer>
          {mayOpen && sessionId && (
            <Link className="fw-truncate" to={paths.session(projectId, sessionId)}>
              Open the chat{sessionTitle && `: ${sessionTitle}`}
            </Link>
          )}
          {mayOpen && !sessionId && runId && <Link to={paths.run(projectId, runId)}>Open the run</Link>}
          {until && (
            <span>
              Runs out <Time at={until} />
            </span>
          )}
        </footer>
      </article>
    </ProjectContext>
  );
}
