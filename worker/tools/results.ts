// What a model is told of a run.
import { type CallToolResult, isSpecType } from "@modelcontextprotocol/server";
import { z } from "zod";
import { cut } from "../../core/json.ts";
import { mismatchOf } from "../../core/json-schema.ts";
import type { WorkflowManifest } from "../../core/manifest.ts";
import { hasEnded, type RunError, type RunView, type WaitView } from "../../core/operations/runs.ts";
import { failure, textBlock } from "./answers.ts";
import { CONTENT_FIELD, HANDLE_FIELD, shapeOf } from "./schemas.ts";

const ERROR_MAX_CHARACTERS = 4000;

/** A message can quote a stack, as a subprocess's does. */
const STACK_FRAME = /\n[ \t]+at [^\n]*/g;

function describeWait({ kind, title, until }: WaitView): string {
  if (kind === "approval") return `waiting for a person to approve "${cut(title ?? "", 200)}"`;
  if (kind === "sleep") return `waiting until ${until}`;
  return kind === "child" ? "waiting for another run" : "waiting for an outside event";
}

/** `workflow` is the one that the run is of, where that is at hand. */
export function describeProgress(
  { status, step, attempt, waits, progress }: RunView,
  workflow?: WorkflowManifest,
): string {
  const own = workflow?.steps[step];
  const parts = [
    `Step ${step + 1}${own ? ` of ${workflow?.steps.length}` : ""}${own?.displayName ? ` (${own.displayName})` : ""}`,
    waits?.[0] ? describeWait(waits[0]) : status,
    attempt > 1 && `attempt ${attempt}`,
    progress && `${progress.succeeded + progress.failed + progress.skipped} items done`,
  ];
  return parts.filter(Boolean).join(", ");
}

function handleOf(run: RunView, workflow?: WorkflowManifest): CallToolResult {
  const advice = `Call wait_for_run with {"runId": "${run.id}"} for its result, or cancel_run to stop it. Do not repeat the first call, which would start another run.`;
  // Some clients show their model only the structured content.
  const message = `The run has not finished, and goes on. ${describeProgress(run, workflow)}. ${advice}`;
  return {
    content: [textBlock(message)],
    structuredContent: { [HANDLE_FIELD]: { runId: run.id, status: run.status, message } },
  };
}

function errorOf({ id, status }: RunView, { name, message }: RunError): CallToolResult {
  const cause = cut(message, ERROR_MAX_CHARACTERS).replace(STACK_FRAME, "");
  const kind = ["Error", "FatalError"].includes(name) ? "" : `${name}: `;
  return failure(`${kind}${cause}\n(The run ${id} ${status === "canceled" ? "was canceled" : "failed"}.)`);
}

/** It is an error so that clients which check results let it through. The model must still not run it again. */
function misfit(why: string, result: unknown): CallToolResult {
  const shown = cut(JSON.stringify(result), ERROR_MAX_CHARACTERS);
  return failure(
    `The run completed and its effects stand, but ${why}. The tool's author must fix that. It gave: ${shown}`,
  );
}

function plain(result: unknown, isWrapped: boolean): CallToolResult {
  return {
    content: [textBlock(typeof result === "string" ? result : JSON.stringify(result))],
    structuredContent: isWrapped ? { result } : (result as Record<string, unknown>),
  };
}

/** The protocol's schema also asks for whole URIs, which this library does not check and others do. */
function isValidBlock(block: unknown): boolean {
  if (!isSpecType.ContentBlock(block)) return false;
  if (block.type === "resource") return URL.canParse(block.resource.uri);
  return block.type !== "resource_link" || URL.canParse(block.uri);
}

function completed(result: unknown, workflow?: WorkflowManifest): CallToolResult {
  if (workflow && shapeOf(workflow).outputSchema) {
    const mismatch = mismatchOf(workflow.outputSchema, result, "result");
    if (mismatch) return misfit(`its result does not fit its type (${mismatch})`, result);
    return plain(result, shapeOf(workflow).wrapsResult);
  }
  if (!z.util.isPlainObject(result)) return plain(result, true);
  const { [CONTENT_FIELD]: blocks, ...fields } = result;
  if (!Array.isArray(blocks)) return plain(result, false);
  const invalid = blocks.findIndex((block) => !isValidBlock(block));
  if (invalid >= 0) return misfit(`its block ${invalid + 1} is not valid MCP content`, blocks[invalid]);
  // Structured content would hide the blocks from the models of some clients.
  return { content: Object.keys(fields).length > 0 ? [...blocks, textBlock(JSON.stringify(fields))] : blocks };
}

export function resultOf(run: RunView, workflow?: WorkflowManifest): CallToolResult {
  const result = !hasEnded(run.status)
    ? handleOf(run, workflow)
    : run.error
      ? errorOf(run, run.error)
      : completed(run.result, workflow);
  return { ...result, _meta: { "foldwork/runId": run.id } };
}
