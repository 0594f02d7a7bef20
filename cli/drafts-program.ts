// The commands for branches, merges and drafts, with their arguments and their help.
import type { Command } from "commander";
import { DEFAULT_BRANCH } from "../core/operations/files.ts";
import { nonEmpty } from "./arguments.ts";
import * as draft from "./commands/drafts.ts";
import { createBranch, deleteBranch, listBranches, merge } from "./commands/merges.ts";

function addMergeCommands(program: Command): void {
  program
    .command("merge <from>")
    .description("merge a branch, a tag or a commit into a branch on the server")
    .option("--into <branch>", "the branch that moves", nonEmpty, DEFAULT_BRANCH)
    .option("-m, --message <text>", "the commit's message", nonEmpty)
    .option("--squash", "make one commit with one parent")
    .option("--expect <commit>", "only if the branch is at this commit", nonEmpty)
    .option("--dry-run", "only tell the outcome")
    .action((from, _options, command) => merge(from, command.optsWithGlobals()));

  const branches = program.command("branches").description("list, create and delete branches on the server");
  branches
    .command("list", { isDefault: true })
    .description("list the branches (the default)")
    .action((_options, command) => listBranches(command.optsWithGlobals()));
  branches
    .command("create <name> [from]")
    .description("create a branch, by default from main")
    .action((name, from, _options, command) => createBranch(name, from, command.optsWithGlobals()));
  branches
    .command("delete <name>")
    .description("delete a branch")
    .action((name, _options, command) => deleteBranch(name, command.optsWithGlobals()));
}

export function addDraftCommands(program: Command): void {
  addMergeCommands(program);
  const group = program.command("draft").description("edit files in your private draft, and publish it to main");
  const changing = (usage: string, description: string): Command =>
    group
      .command(usage)
      .description(description)
      .option("--expect <commit>", "only if the draft is at this commit", nonEmpty);
  group
    .command("status", { isDefault: true })
    .description("list the files that it changes (the default)")
    .action((_options, command) => draft.status(command.optsWithGlobals()));
  group
    .command("diff")
    .description("print what it changes")
    .action((_options, command) => draft.diff(command.optsWithGlobals()));
  group
    .command("get <path> [file]")
    .description("write one of its files to a file, or to stdout")
    .action((path, file, _options, command) => draft.get(path, file, command.optsWithGlobals()));
  changing("put <path> <file>", "save a file, or with - stdin, in it").action((path, file, _options, command) =>
    draft.put(path, file, command.optsWithGlobals()),
  );
  changing("delete <path>", "delete a file in it").action((path, _options, command) =>
    draft.remove(path, command.optsWithGlobals()),
  );
  changing("update", "merge main into it")
    .option("--keep-draft <paths...>", "conflicting files that stay as the draft has them")
    .option("--keep-main <paths...>", "conflicting files that become what main has")
    .action((_options, command) => draft.update(command.optsWithGlobals()));
  changing("publish", "put it on main as one commit")
    .requiredOption("-m, --message <text>", "the commit's message", nonEmpty)
    .action((_options, command) => draft.publish(command.optsWithGlobals()));
  changing("discard", "discard it").action((_options, command) => draft.discard(command.optsWithGlobals()));
}
