// What can be done with a chat as a whole.
import { Archive, Ellipsis, FileDiff, GitFork, Globe, Trash2 } from "lucide-react";
import type { ReactNode } from "react";
import { addUsage, isOpen } from "../../../core/sessions/reading.ts";
import { Button, counted, FormDialog, Loaded, Menu, useToast } from "../kit/index.ts";
import { useOperation } from "../operations.ts";
import { useChat } from "./context.ts";
import { Cost } from "./cost.tsx";
import { useShowDialog } from "./dialogs.tsx";
import { useFork } from "./ending.tsx";
import { TrustedHostsDialog } from "./links.tsx";

function ArchiveDialog({ onClose }: { onClose(): void }): ReactNode {
  const { session, command } = useChat();
  const below = useOperation("sessions.subagents", { sessionId: session.id });
  const open = session.turns.filter(isOpen);
  const queuedCount = open.filter(({ status }) => status === "queued").length;
  return (
    <FormDialog
      title="Archive this chat?"
      submitLabel="Archive"
      onSubmit={() => command({ type: "archive" })}
      onClose={onClose}
    >
      <p>
        It moves to the archived chats, where you can read it and restore it. It is deleted once it has been there for
        your organization's retention period, by default 90 days.
      </p>
      <Loaded query={below}>
        {({ items }) => {
          const subagents = items.filter(({ isArchived }) => !isArchived);
          return (
            open.length + subagents.length > 0 && (
              <ul>
                {open.length > queuedCount && <li>The agent stops, and keeps its work so far.</li>}
                {queuedCount > 0 && <li>{counted(queuedCount, "queued message")} will be canceled.</li>}
                {subagents.map(({ id, name, activity }) => (
                  <li key={id}>
                    The subagent {name} {activity !== "idle" && "stops and "}is archived too.
                  </li>
                ))}
              </ul>
            )
          );
        }}
      </Loaded>
    </FormDialog>
  );
}

interface DeletingProps {
  onDelete(): Promise<void>;
}

function DeleteDialog({ onDelete, onClose }: DeletingProps & { onClose(): void }): ReactNode {
  const { subagents } = useChat().session;
  return (
    <FormDialog
      title="Delete this chat?"
      submitLabel="Delete for good"
      isDangerous
      onSubmit={onDelete}
      onClose={onClose}
    >
      <p>
        The agent stops, and the conversation is removed{subagents.length > 0 && ", with all its subagents"}. This
        cannot be undone.
      </p>
      <p className="fw-muted">Its forks, its branch, what was merged and the record of its cost stay.</p>
    </FormDialog>
  );
}

export function Actions({ onDelete }: DeletingProps): ReactNode {
  const { session, showChanges, canStop, canFork } = useChat();
  const show = useShowDialog();
  const fork = useFork();
  const toast = useToast();
  return (
    <>
      <Cost usage={addUsage(session.usage, session.subagentUsage)} />
      <Button isSmall icon={FileDiff} label="Changes" onClick={() => showChanges("all")}>
        <span className="fw-secondary">Changes</span>
      </Button>
      <Menu button={{ tone: "quiet", icon: Ellipsis, label: "More actions" }}>
        {canFork && (
          <button type="button" onClick={() => fork().catch(toast)}>
            <GitFork /> Fork
          </button>
        )}
        <button type="button" onClick={() => show((close) => <TrustedHostsDialog onClose={close} />)}>
          <Globe /> Trusted hosts
        </button>
        {canStop && !session.isArchived && (
          <button type="button" onClick={() => show((close) => <ArchiveDialog onClose={close} />)}>
            <Archive /> Archive
          </button>
        )}
        {canStop && (
          <button type="button" onClick={() => show((close) => <DeleteDialog onDelete={onDelete} onClose={close} />)}>
            <Trash2 /> Delete
          </button>
        )}
      </Menu>
    </>
  );
}
