// The commands for GitHub and its pull requests, with their arguments and their help.
import { type Command, Option } from "commander";
import { nonEmpty, wholeNumber } from "./arguments.ts";
import { listRepositories } from "./commands/github.ts";
import * as pr from "./commands/pull-requests.ts";

function addRepositoryCommands(program: Command): void {
  const github = program
    .command("github")
    .description("list, import and publish repositories on GitHub")
    .option("--connection <name>", "a connection of kind github (default: github)", nonEmpty);
  github
    .command("repos", { isDefault: true })
    .description("list the repositories that the connection reaches (the default)")
    .action((_options, command) => listRepositories(command.optsWithGlobals()));
}

function addPullRequestCommands(program: Command): void {
  const group = program
    .command("pr")
    .description("open, read and review pull requests")
    .option("--repo <owner/name>", "the repository (default: the project's remote)", nonEmpty)
    .option("--connection <name>", "a connection of kind github (default: the remote's, else github)", nonEmpty);
  const ofOne = (name: string, description: string): Command =>
    group
      .command(name)
      .description(description)
      .argument("<number>", "the pull request", wholeNumber(1, 2 ** 31));

  group
    .command("list", { isDefault: true })
    .description("list the latest pull requests (the default)")
    .addOption(new Option("--state <state>", "which ones (default: open)").choices(["open", "closed", "all"]))
    .option("--limit <count>", "how many", wholeNumber(1, 10_000), 50)
    .action((_options, command) => pr.list(command.optsWithGlobals()));
  ofOne("show", "print a pull request and its conversation").action((number, _options, command) =>
    pr.showOne(number, command.optsWithGlobals()),
  );
  ofOne("diff", "print the files that it changes, with their patches").action((number, _options, command) =>
    pr.diff(number, command.optsWithGlobals()),
  );
  ofOne("comment", "add a comment to its conversation")
    .argument("<text>", "Markdown, or - for stdin")
    .option("--idempotency-key <key>", "a repeat with this key gives the first comment")
    .action((number, text, _options, command) => pr.comment(number, text, command.optsWithGlobals()));
  ofOne("reviews", "print its reviews, with their line comments").action((number, _options, command) =>
    pr.reviews(number, command.optsWithGlobals()),
  );
  ofOne("review", "publish a review; the same command again publishes no second one")
    .argument("[text]", "Markdown, or - for stdin")
    .requiredOption("--commit <sha>", "the full id of the commit that you reviewed")
    .option("--approve", "approve it")
    .addOption(new Option("--request-changes", "ask for changes").conflicts("approve"))
    .option("--comments <list>", "[{path, line, body}]: JSON, @FILE, or - for stdin")
    .option("--idempotency-key <key>", "a repeat with this key gives the first review (default: from its content)")
    .action((number, text, _options, command) => pr.review(number, text, command.optsWithGlobals()));
}

export function addGitHubCommands(program: Command): void {
  addRepositoryCommands(program);
  addPullRequestCommands(program);
}
