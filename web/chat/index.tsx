import type { ReactNode } from "react";
import { paths } from "../../core/console-paths.ts";
import { Chat, type FrameProps } from "../../sdk/react/chat/chat.tsx";
import { NewChat } from "../../sdk/react/chat/new-chat.tsx";
import { useProjectId } from "../../sdk/react/context.ts";
import { useNavigate } from "../../sdk/react/kit/index.ts";
import { setSearch, useSearchFields, useSectionSegments } from "../shell/location.ts";
import { Page } from "../shell/page.tsx";
import { ChatList } from "./list.tsx";

const showChanges = (changes: string | undefined): void => setSearch({ changes });

function ChatPage({ session, ...page }: FrameProps): ReactNode {
  const projectId = useProjectId();
  const crumbs = [
    { title: "Chat", to: paths.project(projectId, "chat") },
    ...(session?.parentId ? [{ title: "Its parent", to: paths.session(projectId, session.parentId) }] : []),
  ];
  return <Page {...page} crumbs={crumbs} layout="full" />;
}

export default function ChatPages(): ReactNode {
  const [sessionId] = useSectionSegments();
  const { changes } = useSearchFields();
  const projectId = useProjectId();
  const navigate = useNavigate();
  if (sessionId)
    return (
      <Chat
        sessionId={sessionId}
        Frame={ChatPage}
        takesFocus
        changes={[changes, showChanges]}
        onDeleted={() => navigate(paths.project(projectId, "chat"))}
      />
    );
  return (
    <Page title="Chat" layout="narrow">
      <NewChat takesFocus onCreated={(id) => navigate(paths.session(projectId, id))} />
      <ChatList />
    </Page>
  );
}
