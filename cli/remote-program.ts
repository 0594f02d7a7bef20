// The commands for import and for sync with a code host, with their arguments and their help.
import type { Command } from "commander";
import { importRepository } from "./commands/import.ts";
import { linkRemote, pushToRemote, showRemote, sync, unlinkRemote } from "./commands/remote.ts";

const CONNECTION = [
  "--connection <name>",
  "the connection with the credential, unless the repository needs none",
] as const;

export function addRemoteCommands(program: Command): void {
  program
    .command("import")
    .description("import a git repository as it is, into a new project or the empty one that --project names")
    .argument("<source>", "its https URL, or a file made by git bundle")
    .option("--name <name>", "the new project's (default: the repository's)")
    .option(...CONNECTION)
    .option("--no-link", "do not make the URL the project's remote")
    .action((source, _options, command) => importRepository(source, command.optsWithGlobals()));

  const remote = program.command("remote").description("show, link or unlink the project's repository on a code host");
  remote
    .command("show", { isDefault: true })
    .description("show it, and how its last sync went (the default)")
    .action((_options, command) => showRemote(command.optsWithGlobals()));
  remote
    .command("link <url>")
    .description("link one; an empty one is then kept level with main, and any other is only fetched from")
    .option(...CONNECTION)
    .option("--branch <name>", "its branch that stands for main (default: its default branch)")
    .action((url, _options, command) => linkRemote(url, command.optsWithGlobals()));
  remote
    .command("unlink")
    .description("forget it; nothing changes on the code host")
    .action((_options, command) => unlinkRemote(command.optsWithGlobals()));
  remote
    .command("push <ref> [name]")
    .description("send a branch to work/NAME there")
    .action((ref, name, _options, command) => pushToRemote(ref, name, command.optsWithGlobals()));

  program
    .command("sync")
    .description("sync main with the project's remote")
    .action((_options, command) => sync(command.optsWithGlobals()));
}
