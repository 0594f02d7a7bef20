// The commands for a project's git remote and its deployments, with their arguments and their help.
import { Argument, type Command } from "commander";
import { deployOnPush, listDeployments, rollback } from "./commands/deployments.ts";
import { clone, credential } from "./commands/git.ts";

export function addGitCommands(program: Command): void {
  program
    .command("clone")
    .description("clone a project with git, set up to push and fetch with your sign-in")
    .argument("[project]", "its id or name")
    .argument("[dir]", "the new folder (default: the project's name)")
    .action((project, folder, _options, command) => clone(project, folder, command.optsWithGlobals()));
  program
    .command("credential <action>")
    .description("a credential helper for git, which `clone` sets up")
    .action((action) => credential(action));

  const deployments = program.command("deployments").description("list deployments, or choose whether a push deploys");
  deployments
    .command("list", { isDefault: true })
    .description("list the latest deployments (the default)")
    .action((_options, command) => listDeployments(command.optsWithGlobals()));
  deployments
    .command("on-push")
    .description("choose whether a push to main deploys it")
    .addArgument(new Argument("<state>").choices(["on", "off"]))
    .action((state, _options, command) => deployOnPush(state, command.optsWithGlobals()));
  program
    .command("rollback")
    .description("make an earlier deployment live again, with no build")
    .argument("[deployment]", "its id or commit (default: the one before the live one)")
    .action((wanted, _options, command) => rollback(wanted, command.optsWithGlobals()));
}
