// Sessions through the public API, with a mock model that does what each message spells out.
import { randomUUID } from "node:crypto";
import { text } from "node:stream/consumers";
import type { SessionCommand } from "../../core/sessions/commands.ts";
import type { Client } from "../../sdk/client/index.ts";
import type { ModelReply, ModelRequest } from "./model.ts";

const TURN_WAIT_MS = 60_000;

/** A message's last line may be a tool's name and its input as JSON. The reply after the call repeats its result. */
export function obeying({ prompt, toolResults }: ModelRequest): ModelReply {
  const [, name, input] = /(?:^|\n)(\w+) (\{.*\})$/.exec(prompt) ?? [];
  if (name && input && toolResults.length === 0) return { toolCalls: [{ name, input: JSON.parse(input) }] };
  return { text: ["Done", ". ", toolResults.join()] };
}

export const shell = (command: string) => `shell ${JSON.stringify({ command })}`;

export const agentFile = (model: string, more = {}) =>
  JSON.stringify({ version: 1, name: "Test", kind: "builtin", model, ...more });

export function sessionAt(client: Client, projectId: string, sessionId: string) {
  const at = { projectId, sessionId };
  const command = (command: SessionCommand, commandId: string = randomUUID()) =>
    client.sessions.command({ ...at, commandId, ...command });
  const rested = () => client.sessions.get({ ...at, waitMs: TURN_WAIT_MS });
  return {
    at,
    command,
    rested,
    get: () => client.sessions.get(at),
    send: (text: string, dispatch?: "steer" | "interrupt") => command({ type: "send", text, dispatch }),
    say: (text: string) => command({ type: "send", text }).then(rested),
    file: async (path: string) => text(await client.files.read({ projectId, path, ref: `work/${sessionId}` })),
  };
}

export async function newSession(client: Client, projectId: string, agent: string) {
  return sessionAt(client, projectId, (await client.sessions.create({ projectId, agent })).id);
}
