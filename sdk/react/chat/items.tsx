// The items that have a row of their own.
import { Bot, Circle, CircleCheck, CircleDot, ListChecks } from "lucide-react";
import { type ReactNode, useDeferredValue } from "react";
import { paths } from "../../../core/console-paths.ts";
import type { SessionItem, Subagent, Turn } from "../../../core/sessions/state.ts";
import { useAccess } from "../access.ts";
import { useProjectId } from "../context.ts";
import { Badge, humanize, LinkButton, Note, Status } from "../kit/index.ts";
import { Who } from "../who.tsx";
import { Fold, type Folding, Step } from "./activity.tsx";
import { useChat } from "./context.ts";
import { Cost } from "./cost.tsx";
import { ItemFiles } from "./files.tsx";
import { AgentMarkdown } from "./links.tsx";

interface ItemProps extends Folding {
  item: SessionItem;
  turn: Turn | undefined;
}

function Sender({ turn: { sentBy } }: { turn: Turn }): ReactNode {
  const { caller } = useAccess();
  if (sentBy.run) return <small className="fw-muted">The workflow {humanize(sentBy.run.workflowName)}</small>;
  return (
    caller &&
    sentBy.id !== caller.id && (
      <small className="fw-muted">
        <Who id={sentBy.id} />
      </small>
    )
  );
}

function Message({ item, turn }: ItemProps): ReactNode {
  return (
    <div className="fw-chat-message" data-undone={turn?.status === "rolled_back" || undefined}>
      {turn && <Sender turn={turn} />}
      <p>{item.text}</p>
      <ItemFiles item={item} />
    </div>
  );
}

function Answer({ item }: ItemProps): ReactNode {
  // A long text is parsed anew for each piece that arrives, which must not hold up typing or scrolling.
  const text = useDeferredValue(item.text);
  return (
    <div className="fw-chat-answer">
      <AgentMarkdown text={text} />
      <ItemFiles item={item} />
    </div>
  );
}

const PLAN_MARKS = { x: [CircleCheck, "Done"], "~": [CircleDot, "Under way"], " ": [Circle, "To do"] } as const;

function Plan({ item }: ItemProps): ReactNode {
  return (
    <div className="fw-card fw-chat-card">
      <header>
        <ListChecks />
        <strong>Plan</strong>
      </header>
      <ul className="fw-chat-plan">
        {item.text.split(/\n(?=- \[)/).map((line, index) => {
          const [, mark = " ", words = line] = /^- \[([x~ ])\] (.*)$/s.exec(line) ?? [];
          const [Icon, label] = PLAN_MARKS[mark as keyof typeof PLAN_MARKS];
          return (
            // biome-ignore lint/suspicious/noArrayIndexKey: An entry has no other identity.
            <li key={index} data-mark={mark}>
              <Icon role="img" aria-label={label} />
              {words}
            </li>
          );
        })}
      </ul>
    </div>
  );
}

function Notice({ item }: ItemProps): ReactNode {
  return (
    <Note tone={item.status === "failed" ? "danger" : "neutral"}>
      {item.text.split(/`([^`\n]+)`/).map((part, index) =>
        // biome-ignore lint/suspicious/noArrayIndexKey: A part has no other identity.
        index % 2 === 1 ? <code key={index}>{part}</code> : part,
      )}
    </Note>
  );
}

function Uncertain(props: ItemProps): ReactNode {
  return (
    <Note tone="warning">
      The sandbox stopped during this step, so it may or may not have taken effect.
      <Step {...props} />
    </Note>
  );
}

function SubagentCard({ item, subagent, ...folding }: ItemProps & { subagent: Subagent }): ReactNode {
  const { id, name, activity, usage, isArchived, isReadOnly } = subagent;
  return (
    <section className="fw-card fw-chat-card" aria-label={`Subagent ${name}`}>
      <header>
        <Bot />
        <strong className="fw-truncate">{name}</strong>
        {isReadOnly && <Badge>Read-only</Badge>}
        {isArchived ? <Badge>Archived</Badge> : <Status status={activity} />}
        <span className="fw-grow" />
        <Cost usage={usage} />
        <LinkButton isSmall to={paths.session(useProjectId(), id)}>
          Open its chat
        </LinkButton>
      </header>
      <Fold {...folding}>
        <span className="fw-truncate">{folding.isOpen ? "Its task" : item.text.slice(0, 300)}</span>
      </Fold>
      {folding.isOpen && <AgentMarkdown text={item.text} />}
    </section>
  );
}

function Report({ item, ...folding }: ItemProps): ReactNode {
  return (
    <>
      <Fold {...folding}>
        <span className="fw-truncate">Report from the subagent {item.title}</span>
      </Fold>
      {folding.isOpen && (
        <div className="fw-chat-details">
          <AgentMarkdown text={item.text} />
        </div>
      )}
    </>
  );
}

export function ItemView(props: ItemProps): ReactNode {
  const { type, status, sessionId } = props.item;
  const subagent = useChat().session.subagents.find(({ id }) => id === sessionId);
  if (status === "uncertain") return <Uncertain {...props} />;
  switch (type) {
    case "user_message":
      return <Message {...props} />;
    case "inbound_message":
      return sessionId ? <Report {...props} /> : <Message {...props} />;
    case "assistant_message":
      return <Answer {...props} />;
    case "plan":
      return <Plan {...props} />;
    case "notice":
      return <Notice {...props} />;
    default:
      // A harness's own subagent is no session, and those of a fork's source are not the fork's.
      return type === "subagent" && subagent ? <SubagentCard {...props} subagent={subagent} /> : <Step {...props} />;
  }
}
