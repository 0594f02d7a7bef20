// A tool's call is a run. One that outlasts the call gives a handle, which the built-in tools here take.
import type { CallToolResult, ServerContext } from "@modelcontextprotocol/server";
import { z } from "zod";
import { hasName } from "../../core/access/access.ts";
import { ERROR_STATUS, Refusal, refuse } from "../../core/errors.ts";
import type { WorkflowManifest } from "../../core/manifest.ts";
import { hasEnded, inRun, type RunView, runs } from "../../core/operations/runs.ts";
import { tools } from "../../core/operations/triggers.ts";
import { admit } from "../access/authorize.ts";
import { errorBodyOf } from "../http/route.ts";
import { type Call, invoke } from "../operations/invoke.ts";
import { ProjectHandle } from "../projects/project-handle.ts";
import { refuseUnknownRun } from "../runs/find.ts";
import { failure, structured } from "./answers.ts";
import { builtIn, READS } from "./built-in.ts";
import { progressOf, refuseUnknownTool, WAIT_DEFAULT_MS, WaitSeconds } from "./protocol.ts";
import { describeProgress, resultOf } from "./results.ts";

/** A wait goes in turns that double in length. A run's end cuts one short, and each is followed by a check of access. */
const firstTurnMs = (context: ServerContext): number => (progressOf(context) ? 100 : 500);
const TURN_MAX_MS = 3000;

const projectOf = ({ env, projectId = "" }: Call): Promise<ProjectHandle> => ProjectHandle.open(env, projectId);

/** The operation lets a caller read what it started, and here it must also still have the workflow. */
async function getRun(call: Call, runId: string, waitMs: number): Promise<RunView> {
  const run = await invoke(runs.get, call, () => ({ runId, waitMs }));
  const { access } = admit("project", await call.credential(await projectOf(call)), call.projectId);
  return hasName(access.workflows, run.workflowName) ? run : refuseUnknownRun(runId);
}

function outlasts({ waits = [] }: RunView, endMs: number): boolean {
  return waits.some(({ kind, until = "" }) => kind === "approval" || (kind === "sleep" && Date.parse(until) > endMs));
}

interface Following {
  endMs: number;
  workflow?: WorkflowManifest;
  givesUp?: typeof outlasts;
}

async function follow(
  call: Call,
  context: ServerContext,
  first: RunView,
  { endMs, workflow, givesUp }: Following,
): Promise<RunView> {
  const notify = progressOf(context);
  let run = first;
  for (let turnMs = firstTurnMs(context); !hasEnded(run.status); turnMs = Math.min(2 * turnMs, TURN_MAX_MS)) {
    await notify?.(describeProgress(run, workflow));
    const leftMs = endMs - Date.now();
    if (leftMs <= 0 || context.mcpReq.signal.aborted || givesUp?.(run, endMs)) break;
    try {
      run = await getRun(call, run.id, Math.min(turnMs, leftMs));
    } catch (error) {
      // The run outlives a restart, and an error would have the model start another.
      const { code, message } = errorBodyOf(error);
      if (ERROR_STATUS[code] >= 500) break;
      refuse(code, `${message} The run ${run.id} was not canceled.`);
    }
  }
  return run;
}

export async function callTool(
  call: Call,
  context: ServerContext,
  name: string,
  given: unknown,
): Promise<CallToolResult> {
  const endMs = Date.now() + WAIT_DEFAULT_MS;
  let run: RunView;
  try {
    run = await invoke(tools.call, call, () => ({ name, arguments: given, waitMs: firstTurnMs(context) }));
  } catch (error) {
    if (error instanceof Refusal && error.code === "not_found") refuseUnknownTool(error.message);
    if (ERROR_STATUS[errorBodyOf(error).code] < 500) throw error;
    return failure("The server failed during this call, which may have started a run. Repeat it only if that is safe.");
  }
  const tool = (await projectOf(call)).routing.tools.get(name);
  if (tool?.reach) return structured({ runId: run.id, status: run.status });
  const workflow = tool?.target.workflow;
  return resultOf(await follow(call, context, run, { endMs, workflow, givesUp: outlasts }), workflow);
}

const runId = inRun.runId.describe("From the pendingRun that a tool gave");

export const waitForRun = builtIn({
  title: "Wait for a run",
  description:
    "Get the result of a tool call that answered with a pendingRun. It waits for the run to end, and gives the pendingRun again if it has not.",
  hints: READS,
  need: "workflow",
  input: z.strictObject({
    runId,
    seconds: WaitSeconds,
  }),
  async run({ runId, seconds }, call, context) {
    const endMs = Date.now() + seconds * 1000;
    const run = await getRun(call, runId, 0);
    const workflow = (await projectOf(call)).routing.enablements.find(
      ({ deploymentId, workflow }) => deploymentId === run.deploymentId && workflow.name === run.workflowName,
    )?.workflow;
    return resultOf(await follow(call, context, run, { endMs, workflow }), workflow);
  },
});

export const cancelRun = builtIn({
  title: "Cancel a run",
  description:
    "Stop the run of a tool call that answered with a pendingRun. What it has done is not undone, and a run that has ended keeps its status.",
  hints: { ...READS, readOnly: false, destructive: true },
  need: "workflow",
  input: z.strictObject({ runId, reason: runs.cancel.input.shape.reason }),
  output: z.object({ runId: z.string(), status: z.string() }),
  async run({ runId, reason }, call) {
    await getRun(call, runId, 0);
    const { status } = await invoke(runs.cancel, call, () => ({ runId, reason }));
    return structured({ runId, status });
  },
});
