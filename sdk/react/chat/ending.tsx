// The last row of a turn: how it stands, what it changed and cost, and what can be done with it.
import { FileDiff, GitFork, RotateCcw, Undo2 } from "lucide-react";
import type { ReactNode } from "react";
import { paths } from "../../../core/console-paths.ts";
import { isOpen } from "../../../core/sessions/reading.ts";
import type { Turn } from "../../../core/sessions/state.ts";
import { Json } from "../content/code.tsx";
import { useProjectId } from "../context.ts";
import { ActionButton, Button, counted, FormDialog, Status, Time, useNavigate } from "../kit/index.ts";
import { Fold, type Folding } from "./activity.tsx";
import { useChat } from "./context.ts";
import { CapRemedy, Cost } from "./cost.tsx";
import { useShowDialog } from "./dialogs.tsx";

const NAMED_FILES_COUNT = 3;

/** Gives a function that forks the chat, after that turn or the last, and goes to the fork. */
export function useFork(): (turnId?: string) => Promise<void> {
  const { command } = useChat();
  const projectId = useProjectId();
  const navigate = useNavigate();
  return async (turnId) => {
    const { sessionId = "" } = await command({ type: "fork", turnId });
    navigate(paths.session(projectId, sessionId));
  };
}

function UndoDialog({ turn, onClose }: { turn: Turn; onClose(): void }): ReactNode {
  const { session, command } = useChat();
  const undone = session.turns.filter(
    ({ ordinal, status }) => status !== "rolled_back" && Number(ordinal) >= Number(turn.ordinal),
  );
  const subagents = session.subagents.filter(({ turnId }) => undone.some(({ id }) => id === turnId));
  return (
    <FormDialog
      title={undone.length > 1 ? `Undo this turn and ${counted(undone.length - 1, "later one")}?` : "Undo this turn?"}
      submitLabel="Undo"
      isDangerous
      onSubmit={() => command({ type: "rollback", turnId: turn.id })}
      onClose={onClose}
    >
      <p>
        The chat's files go back to how they were before this message, and the agent forgets it and all that followed.
        {subagents.length > 0 && ` That archives ${counted(subagents.length, "subagent")}.`}
      </p>
      <p className="fw-muted">What was merged, published or done outside this chat stays as it is.</p>
    </FormDialog>
  );
}

function ChangedFiles({ turn: { id, changedFiles } }: { turn: Turn }): ReactNode {
  const { showChanges } = useChat();
  const names = changedFiles.slice(0, NAMED_FILES_COUNT).map(({ path }) => path.split("/").at(-1));
  return (
    <Button isSmall icon={FileDiff} className="fw-chat-file" onClick={() => showChanges(id)}>
      <span className="fw-truncate">
        Changed {names.join(", ")}
        {changedFiles.length > NAMED_FILES_COUNT && " and more"}
      </span>
    </Button>
  );
}

function Progress({ turn }: { turn: Turn }): ReactNode {
  return (
    <div className="fw-row fw-chat-ending">
      <Status status={turn.waitingFor === "cap" ? "paused" : turn.status === "running" ? "working" : turn.status} />
      {turn.waitingFor === "cap" && <CapRemedy />}
    </div>
  );
}

export function Ending({ turn, ...folding }: Folding & { turn: Turn }): ReactNode {
  const { session, command, canCommand, canFork } = useChat();
  const show = useShowDialog();
  const fork = useFork();
  if (isOpen(turn)) return <Progress turn={turn} />;
  const { id, status, ordinal, result, endedAt } = turn;
  const counts = ordinal !== null && status !== "rolled_back";
  const look = { isSmall: true, tone: "quiet" } as const;
  return (
    <div className="fw-chat-answer">
      {result && counts && <Json value={result} />}
      <div className="fw-row fw-chat-ending">
        {status === "rolled_back" ? (
          <Fold {...folding}>Undone</Fold>
        ) : (
          status !== "completed" && <Status status={status} />
        )}
        {turn.changedFiles.length > 0 && counts && <ChangedFiles turn={turn} />}
        {canCommand && status !== "completed" && (
          <ActionButton isSmall icon={RotateCcw} action={() => command({ type: "retry", turnId: id })}>
            {counts ? "Retry" : "Send again"}
          </ActionButton>
        )}
        {endedAt && <Time at={endedAt} />}
        <Cost usage={turn.usage} />
        <span>
          {canCommand && counts && !session.turns.some(isOpen) && (
            <Button
              {...look}
              icon={Undo2}
              label="Undo this turn"
              onClick={() => show((close) => <UndoDialog turn={turn} onClose={close} />)}
            />
          )}
          {canFork && counts && (
            <ActionButton {...look} icon={GitFork} label="Fork from here" action={() => fork(id)} />
          )}
        </span>
      </div>
    </div>
  );
}
