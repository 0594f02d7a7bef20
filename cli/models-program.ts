import { type Command, InvalidArgumentError, Option } from "commander";
import { ModelApi } from "../core/models/provider.ts";
import { nonEmpty } from "./arguments.ts";
import {
  deletePrice,
  listPrices,
  setCap,
  setPrice,
  showCap,
  showModelUsage,
  showPrice,
} from "./commands/model-costs.ts";
import { addProvider, listProviders, removeProvider } from "./commands/providers.ts";

function dollars(text: string): number {
  if (/^\d*\.?\d+$/.test(text)) return Number(text);
  throw new InvalidArgumentError("Give US dollars as a plain number, such as 3 or 0.25.");
}

function withScope(command: Command): Command {
  return command
    .option("--session <id>", "of a session, for its whole life", nonEmpty)
    .addOption(new Option("--organization", "of the whole organization").conflicts("session"));
}

export function addModelCommands(program: Command): void {
  const providers = program.command("providers").description("add, list or remove the organization's model providers");
  providers
    .command("list", { isDefault: true })
    .description("list them (the default)")
    .action((_options, command) => listProviders(command.optsWithGlobals()));
  providers
    .command("add <name>")
    .description(
      'add or replace one, with its key from stdin or a hidden prompt; "anthropic" and "openai" need no options',
    )
    .addOption(new Option("--api <api>", "the API that it speaks").choices(ModelApi.options))
    .option("--base-url <url>", "its address, without /v1", nonEmpty)
    .action((name, _options, command) => addProvider(name, command.optsWithGlobals()));
  providers
    .command("remove <name>")
    .description("remove one and its key")
    .action((name, _options, command) => removeProvider(name, command.optsWithGlobals()));

  const prices = program.command("prices").description("show or set what models cost");
  prices
    .command("list", { isDefault: true })
    .description("list the organization's own prices and aliases (the default)")
    .action((_options, command) => listPrices(command.optsWithGlobals()));
  prices
    .command("show <provider/model>")
    .description("show the price that a model has now, whether your own or the catalog's")
    .action((name, _options, command) => showPrice(name, command.optsWithGlobals()));
  prices
    .command("set <provider/model>")
    .description("price a model's later calls, in US dollars for a million tokens")
    .option("--input <usd>", "of input that is not cached", dollars)
    .option("--output <usd>", "of output", dollars)
    .option("--cache-read <usd>", "default: the input rate", dollars)
    .option("--cache-write <usd>", "default: the input rate", dollars)
    .option("--cache-write-hour <usd>", "default: twice the input rate", dollars)
    .option("--same-as <provider/model>", "in place of rates: take another model's price")
    .action((name, _options, command) => setPrice(name, command.optsWithGlobals()));
  prices
    .command("remove <provider/model>")
    .description("remove a price or an alias of your own")
    .action((name, _options, command) => deletePrice(name, command.optsWithGlobals()));

  const caps = program.command("caps").description("show or set how much agents may spend on models");
  withScope(caps.command("show", { isDefault: true }))
    .description("show the project's monthly cap, and what is spent (the default)")
    .action((_options, command) => showCap(command.optsWithGlobals()));
  withScope(caps.command("set"))
    .description("set the project's monthly cap; work that waits at it goes on once it is raised")
    .argument("<usd>", 'US dollars, or "none"', (text) => (text === "none" ? text : dollars(text)))
    .action((usd, _options, command) => setCap(usd === "none" ? null : usd, command.optsWithGlobals()));

  program
    .command("costs")
    .description("total the tokens and the cost of the project's model calls")
    .option("--from <day>", "such as 2027-01-31, in UTC (default: the first of the month)", nonEmpty)
    .option("--through <day>", "the last day", nonEmpty)
    .option("--organization", "of all projects")
    .action((_options, command) => showModelUsage(command.optsWithGlobals()));
}
