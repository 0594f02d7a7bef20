import type { Command } from "commander";
import { deleteSecret, importSecrets, listSecrets, reseal, setSecret } from "./commands/secrets.ts";

export function addSecretCommands(program: Command): void {
  const secrets = program.command("secrets").description("set, import, list or delete the project's secrets");
  secrets
    .command("set <name> [value]")
    .description("set a secret; with no value, read it from stdin or a hidden prompt")
    .action((name, value, _options, command) => setSecret(name, value, command.optsWithGlobals()));
  secrets
    .command("import [file]")
    .description("set all the secrets of a .env file or a JSON object, or none; with no file or -, read stdin")
    .action((file, _options, command) => importSecrets(file, command.optsWithGlobals()));
  secrets
    .command("list")
    .description("list the names of the secrets")
    .action((_options, command) => listSecrets(command.optsWithGlobals()));
  secrets
    .command("delete <name>")
    .description("delete a secret")
    .action((name, _options, command) => deleteSecret(name, command.optsWithGlobals()));
  secrets
    .command("reseal")
    .description("seal all of the server's values anew under its current master key (for the operator)")
    .action((_options, command) => reseal(command.optsWithGlobals()));
}
