// The commands for GitHub and its pull requests, with their arguments and their help.
import { type Command, Option } from "commander";
import { nonEmpty, wholeNumber } from "./arguments.ts";
import { connect, importRepository, listRepositories, publish } from "./commands/github.ts";
import * as pr from "./commands/pull-requests.ts";
import { ofAnyOwner } from "./connections-program.ts";

function addRepositoryCommands(program: Command): void {
  const github = program
    .command("github")
    .description("list, import and publish repositories on GitHub")
    .option("--connection <name>", "a connection of kind github (default: github)", nonEmpty);
  github
    .command("repos", { isDefault: true })
    .description("list the repositories that the connection reaches (the default)")
    .action((_options, command) => listRepositories(command.optsWithGlobals()));
  ofAnyOwner(github.command("connect"))
    .description("set the connection up, with a token from stdin or a hidden prompt, or with an App")
    .option("--host <url>", "GitHub Enterprise Server's address (default: https://github.com)", nonEmpty)
    .option("--app-id <id>", "the App's id or client id")
    .option("--installation-id <id>", "the id of its installation")
    .option("--private-key <file>", "the App's .pem file")
    .action((_options, command) => connect(command.optsWithGlobals()));
  github
    .command("import <owner/name>")
    .description("import a repository into an empty project")
    .option("--no-link", "do not make it the project's remote")
    .action((repository, _options, command) => importRepository(repository, command.optsWithGlobals()));
  github
    .command("publish <owner/name>")
    .description("create a repository, make it the project's remote and push main")
    .option("--public", "let anyone read it")
    .option("--description <text>", "what GitHub shows of it")
    .action((repository, _options, command) => publish(repository, command.optsWithGlobals()));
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
  group
    .command("open <ref>")
    .description("push a branch of the project to the remote and open its pull request, or update it")
    .requiredOption("--title <text>", "its title")
    .option("--body <text>", "Markdown, or - for stdin")
    .option("--name <name>", "the branch's name under work/ (default: the ref's own)")
    .option("--base <branch>", "what to merge it into (default: the remote's default branch)")
    .option("--draft", "open it as a draft")
    .action((ref, _options, command) => pr.open(ref, command.optsWithGlobals()));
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
