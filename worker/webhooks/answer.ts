// Answers a sender with a run's result.
import { Refusal } from "../../core/errors.ts";
import { hasEnded } from "../../core/operations/runs.ts";
import { type AnswerConfig, type HttpAnswer, readAnswer } from "../../core/webhooks/answer.ts";
import type { Delivered } from "../../durable-objects/runs/deliveries.ts";
import type { ProjectHandle } from "../projects/project-handle.ts";
import { runFromHistory } from "../runs/history.ts";
import { loadValue } from "../runs/values.ts";

/** A browser shows these as text. It is made to save anything else, which a program never notices. */
const SHOWN_AS_TEXT = /^(?:application\/json|text\/plain)(?:; ?charset=[\w-]+)?$/i;

function responseOf({ status, headers: given, body, redirect }: HttpAnswer): Response {
  const isText = typeof body === "string";
  const headers = new Headers({
    "content-type": isText || body === undefined || body === null ? "text/plain; charset=utf-8" : "application/json",
    "cache-control": "no-store",
    "x-content-type-options": "nosniff",
    "content-security-policy": "sandbox; default-src 'none'",
  });
  for (const [name, value] of Object.entries(given ?? {})) headers.set(name, value);
  if (redirect) headers.set("location", new URL(redirect).href);
  if (!SHOWN_AS_TEXT.test(headers.get("content-type") ?? "")) headers.set("content-disposition", "attachment");
  const isEmpty = body === undefined || body === null || status === 204 || status === 205;
  return new Response(isEmpty ? null : isText ? body : JSON.stringify(body), {
    status: status ?? (redirect ? 303 : 200),
    headers,
  });
}

function failure(message: string, runId: string): Response {
  return responseOf({ status: 500, body: { error: { code: "internal", message, details: { runId } } } });
}

async function resultOf(
  project: ProjectHandle,
  { runId, run: inShard }: NonNullable<Delivered["answering"]>,
): Promise<Response | undefined> {
  const run = inShard ?? (await runFromHistory(project, runId));
  // History has a live run too, and a repeat is sent there if a deploy has moved its key to another shard.
  if (!run || !hasEnded(run.status)) return undefined;
  if (run.status !== "completed") return failure("The run that was to answer did not complete.", runId);
  const answer = readAnswer(await loadValue(project, run.value));
  return typeof answer === "string"
    ? failure(`The run's answer cannot be sent. ${answer}.`, runId)
    : responseOf(answer);
}

/** Undefined where the sender is only to be told that the delivery was taken. */
export async function answerOf(
  project: ProjectHandle,
  { fallback }: AnswerConfig,
  answering: Delivered["answering"],
): Promise<Response | undefined> {
  const result = await (answering && resultOf(project, answering))?.catch((error) => {
    // The database is away, or the result has been purged. The delivery was taken all the same.
    if (!(error instanceof Refusal)) throw error;
    return undefined;
  });
  return result ?? (fallback === undefined ? undefined : responseOf(readAnswer(fallback) as HttpAnswer));
}
