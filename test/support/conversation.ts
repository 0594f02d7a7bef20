// A project with one agent on a mock model, and sessions with it through the public API.
import { randomUUID } from "node:crypto";
import { buffer } from "node:stream/consumers";
import type { InputOf, Operations } from "../../core/operations/index.ts";
import { type ModelReply, type ModelRequest, startModel } from "./model.ts";
import { newProject, type Server, type TestProject } from "./stack.ts";

const TURN_WAIT_MS = 60_000;

type Command = Omit<InputOf<Operations["sessions"]["command"]>, "projectId" | "sessionId" | "commandId">;
export type ToolCall = NonNullable<ModelReply["toolCalls"]>[number];

export async function newAgent(
  server: Server,
  api: "anthropic" | "openai",
  definition: object,
  files: Parameters<TestProject["commit"]>[0] = {},
  modelId = api === "anthropic" ? "claude-sonnet-4-5" : "gpt-5",
) {
  const [project, model] = await Promise.all([newProject(server), startModel()]);
  const { client, projectId } = project;
  const provider = `mock-${randomUUID()}`;
  await model.addTo(client, provider, api);
  const name = `${provider}/${modelId}`;
  const agent = { version: 1, name: "Tester", model: name, ...definition };
  await project.commit({ ".work/agents/tester.json": JSON.stringify(agent), ...files });

  async function open() {
    const { id: sessionId, branch } = await client.sessions.create({ projectId, agent: "tester" });
    const ids = { projectId, sessionId };
    const command = (given: Command) => client.sessions.command({ ...ids, commandId: randomUUID(), ...given });
    /** The last turn, once it has ended or waits, with its items. */
    async function settled() {
      const state = await client.sessions.get({ ...ids, waitMs: TURN_WAIT_MS });
      const turn = state.turns.at(-1) as (typeof state.turns)[number];
      return { ...turn, items: state.items.filter(({ turnId }) => turnId === turn.id), requests: state.requests };
    }
    return {
      ids,
      command,
      settled,
      items: async () => (await client.sessions.get(ids)).items,
      say: (text: string, more: Partial<Command> = {}) => command({ type: "send", text, ...more }).then(settled),
      read: async (path: string) => buffer(await client.files.read({ projectId, path, ref: branch })),
    };
  }

  return {
    project,
    model,
    modelName: name,
    open,
    redefine: (changes: object) =>
      project.commit({ ".work/agents/tester.json": JSON.stringify({ ...agent, ...changes }) }),
    /** The model gives these replies in turn, and then "Done.". */
    script(...replies: (ModelReply | ToolCall)[]) {
      model.requests.length = 0;
      model.script = () => {
        const reply = replies.shift() ?? { text: "Done." };
        return "name" in reply ? { toolCalls: [reply] } : reply;
      };
    },
    /** What the model was last sent. */
    heard: () => model.requests.at(-1) as ModelRequest,
    async stop() {
      model.stop();
      await client.modelProviders.delete({ name: provider });
    },
  };
}
export type TestAgent = Awaited<ReturnType<typeof newAgent>>;
export type TestSession = Awaited<ReturnType<TestAgent["open"]>>;

export const BUILTIN_TOOLS = {
  edit: (path: string, oldText: string, newText: string) => ({ name: "edit", input: { path, oldText, newText } }),
  shell: (command: string) => ({ name: "shell", input: { command } }),
  ask: (question: string) => ({ name: "ask_user", input: { question } }),
};

export const CLAUDE_CODE_TOOLS = {
  edit: (file_path: string, old_string: string, new_string: string) => [
    { name: "Read", input: { file_path } },
    { name: "Edit", input: { file_path, old_string, new_string } },
  ],
  shell: (command: string) => ({ name: "Bash", input: { command } }),
  ask: (question: string) => ({ name: "mcp__foldwork__ask_user", input: { question } }),
};
