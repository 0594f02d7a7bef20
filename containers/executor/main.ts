// An executor process: it loads one deployment's bundle, in whose root it starts, and runs the jobs that it is sent.
import { Socket } from "node:net";
import { pathToFileURL } from "node:url";
import { BUNDLE_ENTRY_PATH, BUNDLE_HOST, BUNDLE_INTERFACE_VERSION, type Bundle } from "../../core/bundle.ts";
import { invariant } from "../../core/errors.ts";
import { Executor } from "../../core/executor/executor.ts";
import { Channel } from "./channel.ts";
import { ABORT_GRACE_MS, CHANNEL_FD, type FromExecutor, type ToExecutor, TURNSTILE_FD } from "./messages.ts";
import { nodeRuntime } from "./node-runtime.ts";
import { hookProcess } from "./process-hooks.ts";
import { Turnstile } from "./turnstile.ts";

const turnstile = new Turnstile(TURNSTILE_FD);
const exit = process.exit.bind(process);
const runtime = nodeRuntime(process.cwd());
const executor = new Executor<number>(runtime, {
  // At once, so that the last lines before a crash or an endless loop are in the log.
  onTrace: (ordinal, entry) => sendNow({ type: "traced", ordinal, entry }),
  onCall: (ordinal, callId, call) => send({ type: "called", ordinal, callId, call }),
  onHeartbeat: (ordinal) => sendNow({ type: "heartbeat", ordinal }),
  onEnd: (ordinal, outcome) => send({ type: "ended", ordinal, outcome }),
  onStop: (attempt) =>
    runtime.setTimer(ABORT_GRACE_MS, () => attempt.runningCallbacks > 0 && send({ type: "tainted" })),
});

hookProcess(
  () => executor.current,
  () => executor.isCurrentAlone,
);
Reflect.set(globalThis, BUNDLE_HOST, executor.bundleHost);

process.setSourceMapsEnabled(true);
const bundle: Bundle = (await import(pathToFileURL(BUNDLE_ENTRY_PATH).href)).default;
invariant(bundle.interfaceVersion <= BUNDLE_INTERFACE_VERSION, "this bundle was built by a newer Foldwork");

const socket = new Socket({ fd: CHANNEL_FD }).on("close", () => exit(0));
const channel = new Channel<ToExecutor, FromExecutor>(socket, (messages) => {
  for (const message of messages) receive(message);
});
// At once: the first job may never yield.
sendNow({ type: "ready" });

function send(message: FromExecutor): void {
  // From a promise, the next tick comes once every attempt that can go on has done so.
  if (channel.queue(message)) process.nextTick(flush);
}

function sendNow(message: FromExecutor): void {
  channel.queue(message);
  flush();
}

function flush(): void {
  channel.flush();
}

function receive(message: ToExecutor): void {
  if (message.type === "job") {
    if (turnstile.pass(message.ordinal)) executor.start(message.ordinal, message.job, bundle);
    else send({ type: "declined", ordinal: message.ordinal });
  } else if (message.type === "reply") executor.reply(message.ordinal, message.callId, message.reply);
  else if (message.type === "notify") executor.notify(message.ordinal, message.shouldYield);
  else if (message.type === "ping") send({ type: "pong" });
  else if (message.type === "secrets") executor.secrets.replace(message.secrets);
  else abort(message);
}

function abort({ ordinal, name, message }: Extract<ToExecutor, { type: "abort" }>): void {
  const remainingMs = name === "TimeoutError" ? executor.remainingMs(ordinal) : 0;
  if (remainingMs > 0) send({ type: "late", ordinal, remainingMs });
  else executor.abort(ordinal, new DOMException(message, name));
}
