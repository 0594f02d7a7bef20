import { Bot } from "lucide-react";
import { type ReactNode, useState } from "react";
import type { AgentView } from "../../../core/operations/agents.ts";
import { useAccess } from "../access.ts";
import { Empty, Loaded, Loading } from "../kit/index.ts";
import { useCall, useList } from "../operations.ts";
import { Composer } from "./composer.tsx";
import { type Message, usePost, useStorageKey } from "./outbox.ts";
import { type Choice, NoModelNote, Picker } from "./picker.tsx";

export interface NewChatProps {
  takesFocus?: boolean;
  /** Show its `<Chat>`, which sends the first message. */
  onCreated(sessionId: string): void;
}

function FirstMessage({ agents, takesFocus, onCreated }: NewChatProps & { agents: AgentView[] }): ReactNode {
  const usable = agents.filter(({ problem }) => !problem);
  const usual = usable.find(({ slug }) => slug === "default") ?? usable[0];
  const [choice, setChoice] = useState<Choice>({ agent: usual?.slug ?? "", model: null, effort: null });
  const call = useCall();
  const post = usePost();
  const keyOf = useStorageKey();
  async function start(message: Message): Promise<void> {
    const { agent, model, effort } = choice;
    const { id } = await call("sessions.create", {
      agent,
      model: model ?? undefined,
      effort: effort ?? undefined,
      source: "console",
      idempotencyKey: [message.id, agent, model, effort].join(),
    });
    await post(id, message);
    onCreated(id);
  }
  if (!usual)
    return (
      <Empty icon={Bot} title="No agent to talk to">
        {agents[0]?.problem ?? "Ask an owner for a role that lists one."}
      </Empty>
    );
  return (
    <>
      <NoModelNote />
      <Composer
        draftKey={keyOf("draft")}
        placeholder="Describe a workflow to build, or ask about this project"
        onSend={start}
        takesFocus={takesFocus}
        settings={<Picker choice={choice} onChange={setChoice} isLabelHidden />}
      />
    </>
  );
}

/** Starts a session with its first message. */
export function NewChat(props: NewChatProps): ReactNode {
  const list = useList("agents.list", {}, { loadsAll: true });
  const { caller } = useAccess();
  return (
    <div className="fw fw-stack fw-new-chat">
      <Loaded query={list}>{(agents) => (caller ? <FirstMessage {...props} agents={agents} /> : <Loading />)}</Loaded>
    </div>
  );
}
