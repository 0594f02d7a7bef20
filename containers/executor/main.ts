// An executor process: it loads one deployment's bundle, in whose root it starts, and runs the jobs that it is sent.
import { AsyncLocalStorage } from "node:async_hooks";
import { Socket } from "node:net";
import { pathToFileURL } from "node:url";
import {
  BUNDLE_ENTRY_PATH,
  BUNDLE_HOST,
  BUNDLE_INTERFACE_VERSION,
  type Bundle,
  type BundleHost,
} from "../../core/bundle.ts";
import { invariant } from "../../core/errors.ts";
import { Attempt } from "../../core/executor/attempt.ts";
import { Secrets } from "../../core/executor/secrets.ts";
import type { Job } from "../../core/protocol/link.ts";
import type { TraceEntry } from "../../core/protocol/trace.ts";
import { Channel } from "./channel.ts";
import { ABORT_GRACE_MS, CHANNEL_FD, type FromExecutor, type ToExecutor, TURNSTILE_FD } from "./messages.ts";
import { nodeRuntime } from "./node-runtime.ts";
import { hookProcess, type RunningAttempt } from "./process-hooks.ts";
import { Turnstile } from "./turnstile.ts";

const runtime = nodeRuntime(process.cwd());
const secrets = new Secrets();
const turnstile = new Turnstile(TURNSTILE_FD);
const running = new Map<number, RunningAttempt>();
const current = new AsyncLocalStorage<RunningAttempt>();
const exit = process.exit.bind(process);

hookProcess(() => current.getStore());
Reflect.set(globalThis, BUNDLE_HOST, {
  readSecret: (name) => secrets.read(name),
  traceCall: (label, args, body) => current.getStore()?.attempt.traceCall(label, args, body) ?? body(),
} satisfies BundleHost);

process.setSourceMapsEnabled(true);
const bundle: Bundle = (await import(pathToFileURL(BUNDLE_ENTRY_PATH).href)).default;
invariant(bundle.interfaceVersion <= BUNDLE_INTERFACE_VERSION, "this bundle was built by a newer Foldwork");

const socket = new Socket({ fd: CHANNEL_FD }).on("close", () => exit(0));
const channel = new Channel<ToExecutor, FromExecutor>(socket, (messages) => {
  for (const message of messages) receive(message);
});
// At once: the first job may never yield.
channel.queue({ type: "ready" });
channel.flush();

function send(message: FromExecutor): void {
  // From a promise, the next tick comes once every attempt that can go on has done so.
  if (channel.queue(message)) process.nextTick(flush);
}

function flush(): void {
  channel.flush();
}

/** At once, so that the last lines before a crash or an endless loop are in the log. */
function sendTrace(ordinal: number, entry: TraceEntry): void {
  channel.queue({ type: "traced", ordinal, entry });
  channel.flush();
}

function receive(message: ToExecutor): void {
  if (message.type === "job") begin(message.ordinal, message.job);
  else if (message.type === "ping") send({ type: "pong" });
  else if (message.type === "secrets") secrets.replace(message.secrets);
  else running.get(message.ordinal)?.stop(new DOMException(message.message, message.name));
}

function begin(ordinal: number, job: Job): void {
  if (!turnstile.pass(ordinal)) {
    send({ type: "declined", ordinal });
    return;
  }
  const attempt = new Attempt(job, {
    runtime,
    secrets,
    onTrace: (entry) => sendTrace(ordinal, entry),
    onEnd: (outcome) => {
      running.delete(ordinal);
      send({ type: "ended", ordinal, outcome });
    },
  });
  const entry: RunningAttempt = {
    attempt,
    stop: (reason) => {
      // In its context, so that a listener on its signal logs and fails as part of it.
      current.run(entry, () => attempt.stop(reason));
      setTimeout(() => attempt.isSettled || send({ type: "tainted" }), ABORT_GRACE_MS);
    },
  };
  running.set(ordinal, entry);
  void current.run(entry, () => attempt.run(bundle));
}
