import { randomUUID } from "node:crypto";
import { DEFAULT_AGENT, type Effort } from "../../core/agents/definition.ts";
import { refuse } from "../../core/errors.ts";
import { ITEM_TEXT_MAX_CHARACTERS } from "../../core/sessions/items.ts";
import { isOpen } from "../../core/sessions/state.ts";
import { Conversation, sendCommand } from "../chat/conversation.ts";
import { Keyboard } from "../chat/keyboard.ts";
import { readText } from "../input.ts";
import { notice } from "../output.ts";
import { type OpenProject, openProject, type SharedOptions } from "../projects.ts";

const INTERRUPTED_EXIT_CODE = 130;
/** One Ctrl-C comes several times: the launcher passes it on, and a library that cleans up raises it again. */
const ONE_PRESS_MS = 500;

interface ChatOptions extends SharedOptions {
  agent?: string;
  model?: string;
  effort?: Effort;
  ref?: string;
  checkout?: string;
  connection?: string;
  session?: string;
  continue?: boolean;
}

async function latestOwnSession({ client, projectId }: OpenProject): Promise<string> {
  const { caller } = await client.access.get({ projectId });
  const { items } = await client.sessions.list({ projectId, createdBy: caller.id, parentId: "none", limit: 1 });
  return items[0]?.id ?? refuse("not_found", "You have no session to continue. Leave out --continue.");
}

async function openSession(project: OpenProject, options: ChatOptions): Promise<string> {
  const { client, projectId } = project;
  const { agent, model, effort, ref, checkout: repo, connection } = options;
  if (!repo !== !connection) refuse("invalid_request", "--checkout and --connection go together.");
  const from = repo && connection ? { checkout: { connection, repo, ref } } : { ref };
  const id = options.continue ? await latestOwnSession(project) : options.session;
  if (!id) {
    const request = { projectId, agent: agent ?? DEFAULT_AGENT, model, effort, ...from, idempotencyKey: randomUUID() };
    return (await client.sessions.create(request)).id;
  }
  if (agent || model || effort) await sendCommand(project, id, { type: "switch", agent, model, effort });
  return id;
}

/** Undefined where a person is to type them. */
async function onlyMessage(given: string | undefined): Promise<string | undefined> {
  const isPiped = given === "-" || (given === undefined && !process.stdin.isTTY);
  const text = isPiped ? (await readText(process.stdin, "The message")).trimEnd() : given;
  if (text?.trim() === "") refuse("invalid_request", "The message is empty. Give it as an argument, or on stdin.");
  if (text && text.length > ITEM_TEXT_MAX_CHARACTERS)
    refuse("too_large", `A message has at most ${ITEM_TEXT_MAX_CHARACTERS} characters.`);
  return text;
}

/** The first Ctrl-C stops the turn, and the second only the wait for that. */
async function followTurn(conversation: Conversation, turnId: Promise<string> | string): Promise<boolean> {
  let pressedAtMs: number | undefined;
  const interrupt = (): void => {
    if (pressedAtMs && Date.now() - pressedAtMs > ONE_PRESS_MS) process.exit(INTERRUPTED_EXIT_CODE);
    if (pressedAtMs) return;
    pressedAtMs = Date.now();
    Promise.resolve(turnId).then(
      (id) => conversation.interrupt(id),
      () => {},
    );
  };
  process.on("SIGINT", interrupt);
  try {
    return (await conversation.follow(await turnId)).status === "completed";
  } finally {
    process.off("SIGINT", interrupt);
  }
}

export async function chat(given: string | undefined, options: ChatOptions): Promise<void> {
  const message = await onlyMessage(given);
  const project = await openProject(options);
  const sessionId = await openSession(project, options);
  const state = await project.client.sessions.get({ projectId: project.projectId, sessionId });
  notice(`Session ${sessionId}, with the agent ${state.agent}.`);
  const keyboard = process.stdin.isTTY && given !== "-" ? new Keyboard() : undefined;
  const conversation = new Conversation(project, state, keyboard, options.json === true);
  try {
    if (message !== undefined) {
      if (!(await followTurn(conversation, conversation.send(message)))) process.exitCode = 1;
      return;
    }
    notice("Ctrl-C interrupts the agent, and Ctrl-D leaves.");
    const underWay = state.turns.findLast(isOpen);
    if (underWay) await followTurn(conversation, underWay.id);
    for (let text = await keyboard?.read("> "); text; text = await keyboard?.read("> "))
      await followTurn(conversation, conversation.send(text));
  } finally {
    keyboard?.close();
  }
}
