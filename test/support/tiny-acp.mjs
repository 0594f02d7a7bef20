// A small ACP program with no library. It asks the model, and does what the answer spells out as `VERB ARGUMENT`.
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { createInterface } from "node:readline";

const { FOLDWORK_MODEL, FOLDWORK_MODEL_URL, FOLDWORK_MODEL_KEY, FOLDWORK_STATE } = process.env;
const kept = `${FOLDWORK_STATE}/messages.json`;
const awaited = new Map();
let messages = [];

const send = (message) => console.log(JSON.stringify({ jsonrpc: "2.0", ...message }));
const show = (update) => send({ method: "session/update", params: { sessionId: "one", update } });
const say = (text) => show({ sessionUpdate: "agent_message_chunk", content: { type: "text", text } });

const verbs = {
  async write(path) {
    const toolCall = { toolCallId: path, title: "Write", kind: "edit", locations: [{ path }] };
    const options = ["allow_always", "allow_once", "reject_once"].map((kind) => ({ kind, optionId: kind, name: kind }));
    show({ sessionUpdate: "tool_call", ...toolCall });
    send({ id: path, method: "session/request_permission", params: { sessionId: "one", toolCall, options } });
    const { outcome } = await new Promise((resolve) => awaited.set(path, resolve));
    const status = outcome.optionId === "allow_once" ? "completed" : "failed";
    if (status === "completed") writeFileSync(path, "written\n");
    const content = [{ type: "diff", path, newText: "written\n" }];
    show({ sessionUpdate: "tool_call_update", toolCallId: path, status, content });
  },
  flood(megabytes) {
    const call = { sessionUpdate: "tool_call_update", toolCallId: "flood" };
    show({ ...call, sessionUpdate: "tool_call", title: "yes", kind: "execute" });
    for (let count = 0; count < megabytes; count++)
      show({ ...call, _meta: { terminal_output: { data: "y".repeat(1e6) } } });
    show({ ...call, status: "completed" });
  },
  plan(content) {
    for (const status of ["pending", "completed"])
      show({ sessionUpdate: "plan", entries: [{ content, status, priority: "low" }] });
  },
  environment: () => say(Object.keys(process.env).join(" ")),
  crash(words) {
    console.error(words);
    process.exit(7);
  },
  hang(title) {
    if (title) show({ sessionUpdate: "tool_call", toolCallId: title, title });
    else say("Hanging");
    return new Promise(() => {});
  },
};

const methods = {
  initialize: () => ({ protocolVersion: 1, agentCapabilities: { loadSession: true } }),
  "session/new": () => ({ sessionId: "one" }),
  "session/load"() {
    if (!existsSync(kept)) throw new Error("No such session");
    messages = JSON.parse(readFileSync(kept, "utf8"));
    say("A replay");
    return {};
  },
  async "session/prompt"({ prompt }) {
    messages.push({ role: "user", content: prompt });
    const response = await fetch(`${FOLDWORK_MODEL_URL}/v1/messages`, {
      method: "POST",
      headers: { "x-api-key": FOLDWORK_MODEL_KEY, "content-type": "application/json" },
      body: JSON.stringify({ model: FOLDWORK_MODEL, messages }),
    });
    const [{ text }] = (await response.json()).content;
    writeFileSync(kept, text === "forget" ? "" : JSON.stringify(messages));
    const [verb, argument] = text.split(" ");
    console.log("A line that is no message");
    await (verbs[verb] ? verbs[verb](argument) : say(text));
    return { stopReason: "end_turn" };
  },
};

createInterface({ input: process.stdin }).on("line", async (line) => {
  const { id, method, params, result } = JSON.parse(line);
  if (!method) return awaited.get(id)?.(result);
  try {
    if (id !== undefined) send({ id, result: await methods[method](params) });
  } catch ({ message }) {
    send({ id, error: { code: -32603, message } });
  }
});
