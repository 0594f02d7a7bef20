// A message is stored in the browser before it leaves the composer, and stays there until the server has given its
// receipt. It keeps its `commandId`, so however often it is sent, from whichever tab, the agent gets it once.
import { useQuery } from "@tanstack/react-query";
import type { Attachment } from "../../../core/sessions/items.ts";
import { useAccess } from "../access.ts";
import { useProjectId } from "../context.ts";
import { newIdempotencyKey } from "../idempotency.ts";
import { useCall } from "../operations.ts";
import { changeStored, useStored } from "./stored.ts";

export interface Draft {
  /** Becomes its message's `commandId`. */
  id: string;
  text: string;
}

export interface Message extends Draft {
  files: File[];
  dispatch?: "steer";
}

export interface Unsent {
  commandId: string;
  text: string;
  attachments?: Attachment[];
  dispatch?: "steer";
}

/** Gives a function that names a caller's draft or outbox for a session, or for the chat that is not yet one. */
export function useStorageKey(): (what: "draft" | "outbox", sessionId?: string) => string {
  const place = `${useAccess().caller?.id}.${useProjectId()}`;
  return (what, sessionId = "new") => `${what}.${place}.${sessionId}`;
}

/** Gives a function that uploads a message's files, and puts it in a session's outbox. */
export function usePost(): (sessionId: string, message: Message) => Promise<void> {
  const call = useCall();
  const keyOf = useStorageKey();
  return async (sessionId, { id, text, files, dispatch }) => {
    const attachments = await Promise.all(
      files.map((body) =>
        call("sessions.attach", { sessionId, name: body.name, contentType: body.type || undefined, body }),
      ),
    );
    const unsent = { commandId: id, text, dispatch, ...(files.length > 0 && { attachments }) };
    changeStored<Unsent[]>(keyOf("outbox", sessionId), (all) =>
      all?.some(({ commandId }) => commandId === id) ? all : [...(all ?? []), unsent],
    );
  };
}

export interface Outbox {
  unsent: Unsent[];
  /** Why the first was refused. The others wait behind it. */
  refusal: Error | null;
  sendAgain(): void;
  /** Puts the first back in the composer. */
  takeBack(): void;
}

/** Sends what is in the session's outbox, in order. */
export function useOutbox(sessionId: string): Outbox {
  const call = useCall();
  const keyOf = useStorageKey();
  const unsent = useStored<Unsent[]>(keyOf("outbox", sessionId)) ?? [];
  const [first] = unsent;
  const remove = (): void =>
    changeStored<Unsent[]>(
      keyOf("outbox", sessionId),
      (all) => all?.filter(({ commandId }) => commandId !== first?.commandId) ?? null,
    );
  // As a query it is tried until the server answers, and shows as a lost connection meanwhile.
  const sending = useQuery({
    queryKey: ["outbox", sessionId, first?.commandId],
    queryFn: async () => {
      const receipt = await call("sessions.command", { sessionId, type: "send", ...(first as Unsent) });
      remove();
      return receipt;
    },
    enabled: first !== undefined,
    staleTime: "static",
    gcTime: 0,
  });
  return {
    unsent,
    refusal: sending.error,
    sendAgain: () => void sending.refetch(),
    takeBack: () => {
      changeStored<Draft>(keyOf("draft", sessionId), (draft) => ({
        id: newIdempotencyKey(),
        text: [first?.text, draft?.text].filter(Boolean).join("\n\n"),
      }));
      remove();
    },
  };
}
