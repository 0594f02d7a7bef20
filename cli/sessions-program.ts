// The commands for agents and their sessions, with their arguments and their help.
import { type Command, Option } from "commander";
import { DEFAULT_AGENT, Effort } from "../core/agents/definition.ts";
import { PAGE_MAX_ITEMS } from "../core/limits.ts";
import { nonEmpty, wholeNumber } from "./arguments.ts";
import { chat } from "./commands/chat.ts";
import * as sessions from "./commands/sessions.ts";

function addChangeCommands(group: Command): void {
  group
    .command("diff <session> [turn]")
    .description("print what it has changed since it left main, or what one turn has")
    .action((id, turnId, _options, command) => sessions.diff(id, turnId, command.optsWithGlobals()));
  group
    .command("merge <session>")
    .description("merge its changes into main")
    .option("-m, --message <text>", "the commit's message", nonEmpty)
    .option("--squash", "make one commit with one parent")
    .option("--expect <commit>", "only if the session is at this checkpoint", nonEmpty)
    .option("--dry-run", "only tell the outcome")
    .action((id, _options, command) => sessions.merge(id, command.optsWithGlobals()));
  group
    .command("pr <session>")
    .description("push its branch to the remote and open its pull request, or update it")
    .option("--title <text>", "its title (default: the session's)", nonEmpty)
    .option("--body <text>", "its description")
    .option("--base <branch>", "what it goes into (default: the remote's default branch)", nonEmpty)
    .option("--draft", "open it as a draft")
    .action((id, _options, command) => sessions.openPullRequest(id, command.optsWithGlobals()));
}

export function addSessionCommands(program: Command): void {
  program
    .command("chat")
    .description("talk to an agent; with a message or a pipe, for one turn")
    .argument("[message]", "the text, or - for stdin")
    .option("--agent <slug>", `the agent (default: ${DEFAULT_AGENT})`, nonEmpty)
    .option("--model <provider/model>", "in place of the agent's own", nonEmpty)
    .addOption(new Option("--effort <effort>", "in place of the agent's own").choices(Effort.options))
    .option("--session <id>", "go on with that session", nonEmpty)
    .addOption(new Option("-c, --continue", "go on with your newest session").conflicts("session"))
    .addOption(
      new Option("--ref <ref>", "the branch, tag or commit to start from (default: main)")
        .argParser(nonEmpty)
        .conflicts(["session", "continue"]),
    )
    .addOption(
      new Option("--checkout <owner/name>", "work on that repository of a code host, whose ref --ref then names")
        .argParser(nonEmpty)
        .conflicts(["session", "continue"]),
    )
    .option("--connection <name>", "the connection for --checkout", nonEmpty)
    .action((message, _options, command) => chat(message, command.optsWithGlobals()));

  program
    .command("agents")
    .description("list the agents that you may talk to, with the reason for each that cannot be used")
    .action((_options, command) => sessions.listAgents(command.optsWithGlobals()));

  const group = program.command("sessions").description("list sessions with agents, and review or undo their work");
  group
    .command("list", { isDefault: true })
    .description("list the newest (the default)")
    .option("--archived", "those that are archived")
    .option("--parent <session>", "only its subagents; with none, no subagents", nonEmpty)
    .option("--limit <count>", "how many", wholeNumber(1, PAGE_MAX_ITEMS), 20)
    .action((_options, command) => sessions.list(command.optsWithGlobals()));
  group
    .command("get <session>")
    .description("show its latest turns")
    .action((id, _options, command) => sessions.get(id, command.optsWithGlobals()));
  group
    .command("subagents <session>")
    .description("list all the subagents below it, with what they wait for")
    .action((id, _options, command) => sessions.subagents(id, command.optsWithGlobals()));
  addChangeCommands(group);
  for (const [type, turn, description] of [
    ["interrupt", "[turn]", "stop the turn that is under way, or cancel a queued one"],
    ["retry", "<turn>", "send that turn's message again"],
    ["rollback", "<turn>", "undo that turn and those after it, in files and in conversation"],
    ["fork", "[turn]", "begin a new session where it is, or where that turn ended, and print its id"],
  ] as const) {
    group
      .command(`${type} <session> ${turn}`)
      .description(description)
      .action((id, turnId, _options, command) => sessions.command(id, { type, turnId }, command.optsWithGlobals()));
  }
  group
    .command("delete <session>")
    .description("delete it for good; its forks, its branch and its usage stay")
    .action((id, _options, command) => sessions.remove(id, command.optsWithGlobals()));
  group
    .command("archive <session>")
    .description("stop it and its subagents, and take them off the list")
    .option("--undo", "take it back")
    .addOption(new Option("--dry-run", "only tell what it would stop").conflicts("undo"))
    .action((id, _options, command) => sessions.archive(id, command.optsWithGlobals()));
}
