// Below the conversation: what waits for the reader, what waits for the agent, and the composer.
import { ChevronDown, Square, X } from "lucide-react";
import { type ReactNode, useState } from "react";
import { paths } from "../../../core/console-paths.ts";
import { familyActivityOf, isOpen } from "../../../core/sessions/reading.ts";
import { useAccess } from "../access.ts";
import { useProjectId } from "../context.ts";
import { ActionButton, Badge, Button, FormDialog, LinkButton, Note } from "../kit/index.ts";
import { Composer } from "./composer.tsx";
import { useChat } from "./context.ts";
import { useShowDialog } from "./dialogs.tsx";
import { useOutbox, usePost, useStorageKey } from "./outbox.ts";
import { type Choice, NoModelNote, nameOfAgent, Picker, useAgents } from "./picker.tsx";
import { RequestCard } from "./request-card.tsx";

function SwitchDialog({ onClose }: { onClose(): void }): ReactNode {
  const { session, command } = useChat();
  const [choice, setChoice] = useState<Choice>({ agent: session.agent, model: session.model, effort: session.effort });
  // To name a model takes a permission, also where it is the same.
  const model = choice.agent === session.agent && choice.model === session.model ? undefined : choice.model;
  return (
    <FormDialog
      title="Switch the agent or its model"
      submitLabel="Switch"
      onSubmit={() => command({ type: "switch", ...choice, model })}
      onClose={onClose}
    >
      <Picker choice={choice} onChange={setChoice} />
      <p className="fw-muted">
        It counts from the next message. Another agent gets the files and the latest of the conversation.
      </p>
    </FormDialog>
  );
}

function SwitchButton(): ReactNode {
  const { agent, model, effort } = useChat().session;
  const show = useShowDialog();
  const words = [nameOfAgent(useAgents(), agent), model?.replace(/^[^/]*\//, ""), effort && `${effort} effort`];
  return (
    <Button
      tone="quiet"
      className="fw-chat-file"
      title="Switch the agent or its model"
      onClick={() => show((close) => <SwitchDialog onClose={close} />)}
    >
      <span className="fw-truncate">{words.filter(Boolean).join(" · ")}</span>
      <ChevronDown />
    </Button>
  );
}

function Requests(): ReactNode {
  const { session, canCommand } = useChat();
  const projectId = useProjectId();
  const own = session.requests.filter(({ status }) => status === "pending");
  const below = session.subagents.flatMap(({ name, requests }) => requests.map((request) => ({ ...request, name })));
  return (
    <>
      {own.map((request) => (
        <RequestCard key={request.id} sessionId={session.id} request={request} isReadOnly={!canCommand} />
      ))}
      {below.map(({ id, sessionId, name, kind }) => (
        <Note
          key={`${sessionId} ${id}`}
          tone="accent"
          action={
            <LinkButton isSmall to={paths.session(projectId, sessionId)}>
              Answer it
            </LinkButton>
          }
        >
          The subagent {name} {kind === "approval" ? "needs approval" : "has a question"}.
        </Note>
      ))}
    </>
  );
}

function Queue(): ReactNode {
  const { session, command, canStop } = useChat();
  const { unsent, refusal, sendAgain, takeBack } = useOutbox(session.id);
  const queued = session.turns.filter(({ status }) => status === "queued");
  const remedies = (
    <>
      <Button isSmall onClick={takeBack}>
        Edit
      </Button>
      <Button isSmall onClick={sendAgain}>
        Try again
      </Button>
    </>
  );
  return (
    <>
      {queued.map(({ id, messageId }) => (
        <div key={id} className="fw-chat-queued">
          <Badge>Queued</Badge>
          <span className="fw-grow fw-truncate">
            {session.items.findLast((item) => item.id === messageId)?.text.slice(0, 300) ?? "An earlier message"}
          </span>
          {canStop && (
            <ActionButton
              isSmall
              tone="quiet"
              icon={X}
              label="Cancel this message"
              action={() => command({ type: "interrupt", turnId: id })}
            />
          )}
        </div>
      ))}
      {unsent.map(({ commandId, text }) => (
        <div key={commandId} className="fw-chat-queued" data-unsent>
          <Badge tone={refusal ? "danger" : "neutral"}>{refusal ? "Not sent" : "Sending"}</Badge>
          <span className="fw-grow fw-truncate">{text.slice(0, 300)}</span>
        </div>
      ))}
      {refusal && (
        <Note tone="danger" action={remedies}>
          {refusal.message}
        </Note>
      )}
    </>
  );
}

function Closed({ stop }: { stop: ReactNode }): ReactNode {
  const { session, command, canStop } = useChat();
  const hasAgents = Boolean(useAgents()?.length);
  if (session.isArchived) {
    const restore = (
      <ActionButton isSmall action={() => command({ type: "archive", isArchived: false })}>
        Restore
      </ActionButton>
    );
    return <Note action={canStop && restore}>This chat is archived.</Note>;
  }
  if (!canStop) return <Note>You can read this chat, and not write in it.</Note>;
  return (
    <Note action={stop || (hasAgents && <SwitchButton />)}>This chat's agent is not one that you can use now.</Note>
  );
}

export function Dock({ takesFocus, onSent }: { takesFocus?: boolean; onSent(): void }): ReactNode {
  const { session, command, canCommand } = useChat();
  const { caller } = useAccess();
  const post = usePost();
  const keyOf = useStorageKey();
  const active = session.turns.find((turn) => isOpen(turn) && turn.status !== "queued");
  const stop = familyActivityOf(session) !== "idle" && (
    <ActionButton icon={Square} className="fw-chat-stop" label="Stop" action={() => command({ type: "interrupt" })} />
  );
  return (
    <div className="fw-chat-dock">
      <div className="fw-chat-waiting">
        <NoModelNote />
        <Requests />
        <Queue />
      </div>
      {canCommand ? (
        <Composer
          draftKey={keyOf("draft", session.id)}
          placeholder={active ? "Queue a message, or steer the work" : "Write a message"}
          isBusy={active !== undefined}
          canSteer={active !== undefined && active.sentBy.id === caller?.id && !active.sentBy.run}
          onSend={(message) => post(session.id, message).then(onSent)}
          settings={<SwitchButton />}
          actions={stop}
          takesFocus={takesFocus}
        />
      ) : (
        <Closed stop={stop} />
      )}
    </div>
  );
}
