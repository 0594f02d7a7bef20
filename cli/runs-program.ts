// The commands that find runs and act on them, with their arguments and their help.
import { type Command, Option } from "commander";
import type { BulkAction } from "../core/operations/operating.ts";
import { StatsPeriod } from "../core/operations/run-stats.ts";
import { ItemStatus, RunStatus } from "../core/operations/runs.ts";
import { nonEmpty, time, wholeNumber } from "./arguments.ts";
import { operate } from "./commands/operate.ts";
import { getRun, listItems, listRuns, showStats } from "./commands/runs.ts";
import { sweep } from "./commands/sweep.ts";
import { answerApproval, answerPause, listApprovals, signal } from "./commands/waits.ts";
import { watch } from "./commands/watch.ts";

const DEFAULT_LISTED_COUNT = 20;
const VALUE_HELP = "JSON, @FILE, or - for stdin";

function withFilters(command: Command): Command {
  return command
    .option("--workflow <name>", "only those of this workflow", nonEmpty)
    .addOption(new Option("--status <status>", "only those with this status").choices(RunStatus.options))
    .option("--correlation-key <key>", "only those with this key", nonEmpty)
    .option("--since <time>", "only those started at or after this: a date, a time, or an age such as 2h", time)
    .option("--until <time>", "only those started before this", time)
    .option("--error <text>", "only those whose error holds this text", nonEmpty);
}

export function withLimit(command: Command): Command {
  return command.option("--limit <number>", "how many", wholeNumber(1, 100_000), DEFAULT_LISTED_COUNT);
}

export function addRunCommands(program: Command): void {
  const runs = program.command("runs").description("list, show, watch, pause, resume, cancel, move or retry runs");
  withLimit(withFilters(runs.command("list", { isDefault: true })))
    .description("list runs, newest first (the default); see `runs list --help` for its filters")
    .action((_options, command) => listRuns(command.optsWithGlobals()));
  withFilters(runs.command("stats"))
    .description("count runs and failures over time, with how long they took")
    .addOption(new Option("--period <length>", "how far back").choices(StatsPeriod.options).default("24h"))
    .action((_options, command) => showStats(command.optsWithGlobals()));
  runs
    .command("get <id>")
    .description("show a run, with what it waits for, its input and its result or error")
    .action((runId, _options, command) => getRun(runId, command.optsWithGlobals()));
  withLimit(runs.command("items <id>"))
    .description("list the items of a run's batch, with their outcomes")
    .addOption(new Option("--status <status>", "only those with this outcome").choices(ItemStatus.options))
    .option("--step <number>", "which step, from 1 (default: the latest batch)", wholeNumber(1, 1_000_000))
    .action((runId, _options, command) => listItems(runId, command.optsWithGlobals()));
  runs
    .command("watch [id]")
    .description("print a run's log and status until it ends; with no id, every run's status changes")
    .option("--mine", "with no id, only the runs that you started")
    .action((runId, _options, command) => watch(runId, command.optsWithGlobals()));

  const operation = (action: BulkAction, description: string): Command =>
    withFilters(runs.command(action))
      .description(description)
      .argument("[id]", "one run; leave it out to act on all that the filters find")
      .option("--all", "act on every run, with no filter")
      .action((runId, _options, command) => operate(action, runId, command.optsWithGlobals()));
  operation("pause", "hold runs");
  operation("resume", "let held runs go on");
  operation("cancel", "cancel runs").option("--reason <text>", "why; kept with the run");
  operation("move", "move waiting runs to the live deployment").option(
    "--force",
    "also a flow or a batch that is under way, whose code has changed",
  );
  operation("retry", "retry failed runs from the step where they failed")
    .option("--live", "on the live deployment, in place of the run's own")
    .option("--failed-items", "only the items that failed in the run's latest batch");

  program
    .command("signal")
    .description("send a signal to a live run")
    .argument("<workflow>", "the workflow's export name")
    .argument("<signal>", "the signal's name")
    .argument("[value]", VALUE_HELP)
    .option("--correlation-key <key>", "the run's key")
    .option("--run <id>", "the run's id")
    .option("--idempotency-key <key>", "a repeat with this key sends nothing")
    .action((workflow, name, value, _options, command) => signal(workflow, name, value, command.optsWithGlobals()));

  const answering = (name: string, description: string): Command =>
    program
      .command(name)
      .description(description)
      .argument("<run>", "the run's id")
      .option("--wait <id>", "which one, if several are open");
  answering("answer", "resume a run's pause, with a value")
    .argument("[value]", VALUE_HELP)
    .action((runId, value, _options, command) => answerPause(runId, value, command.optsWithGlobals()));
  program
    .command("approvals")
    .description("list the approvals that wait for you")
    .action((_options, command) => listApprovals(command.optsWithGlobals()));
  answering("approve", "say yes to a run's approval").action((runId, _options, command) =>
    answerApproval(runId, true, command.optsWithGlobals()),
  );
  answering("reject", "say no to a run's approval").action((runId, _options, command) =>
    answerApproval(runId, false, command.optsWithGlobals()),
  );

  program
    .command("sweep")
    .description("purge the runs that are past their retention now (for the operator)")
    .option("--organization <id>", "only this organization's")
    .option("--as-of <time>", "purge what would be due at this time; needs --organization", time)
    .action((_options, command) => sweep(command.optsWithGlobals()));
}
