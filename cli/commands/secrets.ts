import { refuse } from "../../core/errors.ts";
import { paginate } from "../../sdk/client/index.ts";
import { readText } from "../input.ts";
import { formatTable, show } from "../output.ts";
import { openProject, type SharedOptions } from "../projects.ts";

export async function setSecret(name: string, argument: string | undefined, options: SharedOptions): Promise<void> {
  const { client, projectId } = await openProject(options);
  const value = argument ?? (await askForValue(name));
  // Most often an unset shell variable, which must not wipe a working secret.
  if (value === "") {
    refuse("invalid_request", `The value of ${name} is empty. To remove a secret, use \`foldwork secrets delete\`.`);
  }
  show(options, await client.secrets.set({ projectId, name, value }), `Set ${name}.`);
}

async function askForValue(name: string): Promise<string> {
  // The line ending that `echo` or an editor adds is no part of the secret.
  if (!process.stdin.isTTY) return (await readText(process.stdin, "The value")).replace(/\r?\n$/, "");
  const { default: password } = await import("@inquirer/password");
  return password({ message: `Value of ${name}:` }, { output: process.stderr });
}

export async function listSecrets(options: SharedOptions): Promise<void> {
  const { client, projectId } = await openProject(options);
  const items = await Array.fromAsync(paginate(client.secrets.list, { projectId }));
  const rows = items.map(({ name, updatedAt }) => [name, updatedAt]);
  show(options, { items }, formatTable(["NAME", "UPDATED"], rows, "No secrets."));
}

export async function deleteSecret(name: string, options: SharedOptions): Promise<void> {
  const { client, projectId } = await openProject(options);
  show(options, await client.secrets.delete({ projectId, name }), `Deleted ${name}.`);
}
