import "./chat.css";
import { useMutation } from "@tanstack/react-query";
import { MessageSquareOff } from "lucide-react";
import { type ComponentType, lazy, type ReactNode, Suspense, useMemo, useState } from "react";
import { familyActivityOf } from "../../../core/sessions/reading.ts";
import type { SessionState } from "../../../core/sessions/state.ts";
import { useAccess } from "../access.ts";
import { Badge, Empty, Loading, Status } from "../kit/index.ts";
import { useCall } from "../operations.ts";
import { Actions } from "./actions.tsx";
import { useCommand } from "./command.ts";
import { ChatContext, useRights } from "./context.ts";
import { Dialogs } from "./dialogs.tsx";
import { Dock } from "./dock.tsx";
import { type LiveSession, useSession } from "./session.ts";
import { Transcript } from "./transcript.tsx";

const Changes = lazy(() => import("./changes.tsx"));

export interface FrameProps {
  /** Undefined while it loads, and if it cannot be. */
  session?: SessionState;
  title: string;
  marker?: ReactNode;
  actions?: ReactNode;
  children: ReactNode;
}

export interface ChatProps {
  sessionId: string;
  /** What is put around the conversation, in place of its own header. */
  Frame?: ComponentType<FrameProps>;
  /** Whose changes are shown: a turn's id, or `all`. For a page that keeps that in its URL. */
  changes?: [scope: string | undefined, setScope: (scope: string | undefined) => void];
  /** Puts the cursor in the composer, where there is a keyboard. */
  takesFocus?: boolean;
  onDeleted?(): void;
}

function Header({ title, marker, actions, children }: FrameProps): ReactNode {
  return (
    <div className="fw fw-chat">
      <header className="fw-row fw-chat-header">
        <h2 className="fw-grow fw-truncate">{title}</h2>
        {marker}
        {actions}
      </header>
      {children}
    </div>
  );
}

function Marker({ session }: { session: SessionState }): ReactNode {
  const activity = familyActivityOf(session);
  return (
    <span role="status" className="fw-row">
      {session.isArchived ? <Badge>Archived</Badge> : activity !== "idle" && <Status status={activity} isIconOnly />}
    </span>
  );
}

function LoadedChat(
  props: ChatProps & { live: LiveSession; session: SessionState; onDelete(): Promise<void> },
): ReactNode {
  const { live, session, Frame = Header, changes, onDelete } = props;
  const ownChanges = useState<string>();
  const [scope, showChanges] = changes ?? ownChanges;
  const [sentCount, setSentCount] = useState(0);
  const command = useCommand(session.id);
  const { canStop, canCommand, canFork } = useRights(session);
  const chat = useMemo(
    () => ({ session, command, showChanges, canStop, canCommand, canFork }),
    [session, command, showChanges, canStop, canCommand, canFork],
  );
  return (
    <ChatContext value={chat}>
      <Dialogs>
        <Frame
          session={session}
          title={session.title || "New chat"}
          marker={<Marker session={session} />}
          actions={<Actions onDelete={onDelete} />}
        >
          <div className="fw-chat">
            <Transcript live={live} sentCount={sentCount} />
            <Dock takesFocus={props.takesFocus} onSent={() => setSentCount((count) => count + 1)} />
          </div>
        </Frame>
        <Suspense>
          {scope && (
            <Changes key={scope} turnId={scope === "all" ? undefined : scope} onClose={() => showChanges(undefined)} />
          )}
        </Suspense>
      </Dialogs>
    </ChatContext>
  );
}

/** A session's conversation, with all that can be done in it. It fills the height of its parent. */
export function Chat(props: ChatProps): ReactNode {
  const { sessionId, Frame = Header, onDeleted } = props;
  const call = useCall();
  const deleting = useMutation({ mutationFn: () => call("sessions.delete", { sessionId }).then(onDeleted) });
  // Its stream ends as it is deleted, and would be opened again in vain.
  const live = useSession(sessionId, { isPaused: deleting.isPending });
  // Drafts are kept by caller.
  const { caller } = useAccess();
  if (live.state && caller && !live.error)
    return <LoadedChat key={sessionId} {...props} live={live} session={live.state} onDelete={deleting.mutateAsync} />;
  return (
    <Frame title="Chat">
      {live.error ? (
        <Empty icon={MessageSquareOff} title="This chat cannot be shown">
          {live.error.message}
        </Empty>
      ) : (
        <Loading />
      )}
    </Frame>
  );
}
