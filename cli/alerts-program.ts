import { Argument, type Command, Option } from "commander";
import { AlertKind } from "../core/alerts.ts";
import { PAGE_MAX_ITEMS } from "../core/limits.ts";
import { ChannelType } from "../core/operations/alerts.ts";
import { wholeNumber } from "./arguments.ts";
import { addChannel, changeChannel, listAlerts, listChannels, removeChannel, testChannel } from "./commands/alerts.ts";
import { listInbox } from "./commands/inbox.ts";

const withChoice = (command: Command): Command =>
  command
    .addOption(new Option("--kind <kinds...>", "only alerts of these kinds").choices(AlertKind.options))
    .option("--workflow <names...>", "of the alerts about a workflow, only those of these");

export function addAlertCommands(program: Command): void {
  program
    .command("inbox")
    .description("list what waits for your answer, in all projects unless --project names one")
    .option("--limit <number>", "how many", wholeNumber(1, PAGE_MAX_ITEMS), 50)
    .action((_options, command) => listInbox(command.optsWithGlobals()));
  const alerts = program.command("alerts").description("show recent alerts, and manage the channels that they go to");
  alerts
    .command("recent", { isDefault: true })
    .description("list recent alerts, newest first (the default)")
    .option("--limit <number>", "how many", wholeNumber(1, PAGE_MAX_ITEMS), 20)
    .action((_options, command) => listAlerts(command.optsWithGlobals()));
  withChoice(alerts.command("add"))
    .description("add a channel, by default for every kind that you may read")
    .addArgument(new Argument("<type>").choices(ChannelType.options))
    .argument("[to]", "the address or the URL; without it, read it from stdin or a hidden prompt")
    .option("--name <name>", "the channel's name (default: its type)")
    .action((type, to, _options, command) => addChannel(type, to, command.optsWithGlobals()));
  alerts
    .command("list")
    .description("list the channels, each with its last delivery")
    .action((_options, command) => listChannels(command.optsWithGlobals()));
  withChoice(alerts.command("set <name>"))
    .description("choose what a channel is told of; from then on it depends on your access")
    .addOption(new Option("--all-workflows", "undo --workflow").conflicts("workflow"))
    .action((name, _options, command) => changeChannel(name, command.optsWithGlobals()));
  alerts
    .command("test <name>")
    .description("send a test alert to a channel")
    .action((name, _options, command) => testChannel(name, command.optsWithGlobals()));
  alerts
    .command("remove <name>")
    .description("remove a channel")
    .action((name, _options, command) => removeChannel(name, command.optsWithGlobals()));
}
