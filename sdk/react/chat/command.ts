import { useCallback } from "react";
import type { Receipt } from "../../../core/sessions/commands.ts";
import { isUnavailable, retryDelayMs } from "../connection.ts";
import { newIdempotencyKey } from "../idempotency.ts";
import { type Input, useCall } from "../operations.ts";

export type Command = Omit<Input<"sessions.command">, "projectId" | "sessionId" | "commandId">;

const TRIES_COUNT = 4;

/** Gives a function that commands the session. Where a reply is lost it asks again, and the command counts once. */
export function useCommand(sessionId: string): (command: Command) => Promise<Receipt> {
  const call = useCall();
  return useCallback(
    async (command) => {
      const input = { ...command, sessionId, commandId: newIdempotencyKey() };
      for (let tries = 1; ; tries++) {
        try {
          return await call("sessions.command", input);
        } catch (error) {
          if (!isUnavailable(error) || tries === TRIES_COUNT) throw error;
          await new Promise((resolve) => setTimeout(resolve, retryDelayMs(tries)));
        }
      }
    },
    [call, sessionId],
  );
}
