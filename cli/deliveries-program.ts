// The commands of the delivery log, with their arguments and their help.
import { type Command, Option } from "commander";
import { DeliveryOutcome } from "../core/operations/deliveries.ts";
import { nonEmpty, time } from "./arguments.ts";
import { getDelivery, listDeliveries, replayDelivery } from "./commands/deliveries.ts";
import { withLimit } from "./runs-program.ts";

export function addDeliveryCommands(webhooks: Command): void {
  const subcommand = (usage: string): Command =>
    webhooks.command(usage).option("--for-me", "among the webhooks of your own enablements");
  withLimit(subcommand("log [name]"))
    .description("list the requests to the webhooks, or to one, newest first, with what came of each")
    .addOption(new Option("--outcome <outcome>", "only those with this outcome").choices(DeliveryOutcome.options))
    .option("--sender-id <id>", "only those with this id of the sender's", nonEmpty)
    .option("--run <id>", "only those that acted on this run", nonEmpty)
    .option("--since <time>", "only those that arrived at or after this: a date, a time, or an age such as 2h", time)
    .option("--until <time>", "only those that arrived before this", time)
    .action((name, _options, command) => listDeliveries(name, command.optsWithGlobals()));
  subcommand("get <id>")
    .description("show a delivery, with its runs, its headers and its body")
    .action((id, _options, command) => getDelivery(id, command.optsWithGlobals()));
  subcommand("replay <id>")
    .description("give a delivery to its webhook's workflows again")
    .option("--workflow <name>", "only to this one", nonEmpty)
    .action((id, _options, command) => replayDelivery(id, command.optsWithGlobals()));
}
