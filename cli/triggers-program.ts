import type { Command } from "commander";
import type { FiredRun } from "../core/operations/trigger-kinds.ts";
import { refreshTriggerTypes } from "./folder/editor-types.ts";
import { findProjectFolder } from "./folder/root.ts";
import { readJson } from "./input.ts";
import { formatTable, notice, show } from "./output.ts";
import { openProject, type SharedOptions } from "./projects.ts";
import { SINGLE_WAIT_MS } from "./runs.ts";

interface FireOptions extends SharedOptions {
  wait?: boolean;
  idempotencyKey?: string;
}

async function list(options: SharedOptions): Promise<void> {
  const { client, projectId } = await openProject(options);
  const kinds = await client.triggerKinds.get({ projectId });
  const root = options.project === undefined ? findProjectFolder(".") : undefined;
  if (root) refreshTriggerTypes(root, kinds);
  const rows = [
    ...kinds.operator.map(({ name, description = "" }) => [name, "the operator", description]),
    ...kinds.project.map(({ name, file, description = "" }) => [name, file, description]),
  ];
  show(options, kinds, formatTable(["KIND", "DEFINED BY", "DESCRIPTION"], rows, "No kinds but the built-in ones."));
}

function rowOf({ id, workflowName, status, output, error }: FiredRun): string[] {
  return [id, workflowName, status ?? "started", error?.message ?? JSON.stringify(output) ?? ""];
}

async function fire(name: string, source: string | undefined, options: FireOptions): Promise<void> {
  const payload = await readJson(source, "The payload");
  const { client, projectId } = await openProject(options);
  const { idempotencyKey, wait } = options;
  const fired = await client.triggerKinds.fire({
    projectId,
    name,
    payload,
    idempotencyKey,
    waitMs: wait ? SINGLE_WAIT_MS : 0,
  });
  show(options, fired, formatTable(["RUN", "WORKFLOW", "STATUS", "OUTPUT"], fired.runs.map(rowOf), "No run started."));
  for (const { workflowName, message } of fired.skipped) notice(`error: ${workflowName} did not start. ${message}`);
  if (fired.skipped.length > 0 || fired.runs.some(({ error }) => error)) process.exitCode = 1;
}

export function addTriggerCommands(program: Command): void {
  program
    .command("triggers")
    .description("list the operator's and the project's kinds of trigger, and refresh their types for your editor")
    .action((_options, command) => list(command.optsWithGlobals()))
    .command("fire")
    .description("send an event of one of the operator's kinds")
    .argument("<kind>", "the kind's name")
    .argument("[payload]", "JSON, @FILE, or - for stdin")
    .option("--wait", "wait for each run's end or first wait, and print its output")
    .option("--idempotency-key <key>", "a repeat with this key gives the first runs")
    .action((name, source, _options, command) => fire(name, source, command.optsWithGlobals()));
}
