import { createContext, use } from "react";
import { invariant } from "../../../core/errors.ts";
import type { Receipt } from "../../../core/sessions/commands.ts";
import type { SessionState } from "../../../core/sessions/state.ts";
import { useAccess } from "../access.ts";
import { useList, useOperation } from "../operations.ts";
import type { Command } from "./command.ts";

export interface Rights {
  /** To interrupt, archive and delete. */
  canStop: boolean;
  /** Any other command. */
  canCommand: boolean;
  canFork: boolean;
}

export interface OpenChat extends Rights {
  session: SessionState;
  command(command: Command): Promise<Receipt>;
  /** Of a turn, by its id, or `all`. */
  showChanges(scope: string): void;
}

export const ChatContext = createContext<OpenChat | undefined>(undefined);

export function useChat(): OpenChat {
  const chat = use(ChatContext);
  invariant(chat, "this belongs inside a <Chat>");
  return chat;
}

export function useRights({ createdBy, agent, isArchived, workspace }: SessionState): Rights {
  const { caller, can } = useAccess();
  const agents = useList("agents.list", {}, { loadsAll: true }).data;
  const canStop = createdBy.id === caller?.id || can("sessions:write");
  const canUse = canStop && (agents?.some(({ slug }) => slug === agent) ?? true);
  const canFork = canUse && (workspace.reach !== "shared" || can("program:write"));
  return { canStop, canCommand: canUse && !isArchived, canFork };
}

/** A project's token is no member, and would be refused what is the organization's. */
export const useIsMember = (): boolean => useAccess().caller?.kind === "member";

export const useIsOwner = (): boolean => useOperation("members.me", useIsMember() ? {} : null).data?.role === "owner";
