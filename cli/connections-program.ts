// The commands for connections, with their arguments and their help.
import { type Command, Option } from "commander";
import {
  answerAsk,
  authorize,
  call,
  deleteConnection,
  importConnections,
  listAsks,
  listConnections,
  setConnection,
  share,
  showConnection,
} from "./commands/connections.ts";
import { addConnector, listConsents, searchConnectors, withdrawConsent } from "./commands/connectors.ts";

export function ofAnyOwner(command: Command): Command {
  return command
    .option("--mine", "your own in the project, in place of the project's")
    .addOption(new Option("--org", "the organization's, in place of the project's").conflicts("mine"));
}

export function addConnectionCommands(program: Command): void {
  const connections = program.command("connections").description("manage and call connections to outside services");
  ofAnyOwner(connections.command("list", { isDefault: true }))
    .description("list the connections, and say why any is not ready (the default)")
    .action((_options, command) => listConnections(command.optsWithGlobals()));
  ofAnyOwner(connections.command("show <name>"))
    .description("print a connection's settings, without its credential")
    .action((name, _options, command) => showConnection(name, command.optsWithGlobals()));
  ofAnyOwner(connections.command("set <name>"))
    .description("create or change a connection; what is left out stays")
    .argument("[settings]", "with any credential: JSON, @FILE, or - for stdin")
    .option("--key", "read an API key from stdin or a hidden prompt")
    .action((name, source, _options, command) => setConnection(name, source, command.optsWithGlobals()));
  ofAnyOwner(connections.command("import"))
    .description("create or change many connections, all or none")
    .argument("<connections>", "a list of settings with names: JSON, @FILE, or - for stdin")
    .action((source, _options, command) => importConnections(source, command.optsWithGlobals()));
  ofAnyOwner(connections.command("delete <name>"))
    .description("delete a connection and its credential")
    .action((name, _options, command) => deleteConnection(name, command.optsWithGlobals()));
  connections
    .command("share <name>")
    .description("let the project call one of the organization's connections")
    .option("--stop", "take that back")
    .action((name, _options, command) => share(name, command.optsWithGlobals()));
  ofAnyOwner(connections.command("authorize <name>"))
    .description("connect an account with OAuth, in the browser")
    .option("--no-wait", "print the link and end, for a browser on another computer")
    .option("--finish <address>", "finish with the address at which that browser arrived")
    .action((name, _options, command) => authorize(name, command.optsWithGlobals()));
  connections
    .command("call <alias>")
    .description("call an operation and print its result")
    .argument("[action]", "the operation (default: list them)")
    .argument("[args]", "JSON, @FILE, or - for stdin")
    .action((alias, action, source, _options, command) => call(alias, action, source, command.optsWithGlobals()));
  connections
    .command("search <query>")
    .description("search the MCP registry for servers, by name")
    .option("--cursor <cursor>", "go on from an earlier page")
    .action((query, _options, command) => searchConnectors(query, command.optsWithGlobals()));
  connections
    .command("add <server> <name>")
    .description("add a server of the MCP registry as a connection, and say what it still needs")
    .argument("[variables...]", "NAME=VALUE, for those that the search lists")
    .action((server, name, pairs, _options, command) => addConnector(server, name, pairs, command.optsWithGlobals()));
  connections
    .command("consents")
    .description("list the agents that may use your own connections")
    .action((_options, command) => listConsents(command.optsWithGlobals()));
  connections
    .command("withdraw <agent>")
    .description("stop an agent from using your own connections")
    .action((agent, _options, command) => withdrawConsent(agent, command.optsWithGlobals()));
  connections
    .command("asks")
    .description("list the calls that wait for your answer")
    .action((_options, command) => listAsks(command.optsWithGlobals()));
  for (const verb of ["allow", "deny"]) {
    connections
      .command(`${verb} <ask>`)
      .description(`${verb} a call that waits`)
      .action((askId, _options, command) => answerAsk(askId, verb === "allow", command.optsWithGlobals()));
  }
}
