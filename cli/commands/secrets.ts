import { createReadStream } from "node:fs";
import { refuse } from "../../core/errors.ts";
import { paginate } from "../../sdk/client/index.ts";
import { connect } from "../connection.ts";
import { readBytes, readText } from "../input.ts";
import { formatTable, show } from "../output.ts";
import { openProject, type SharedOptions } from "../projects.ts";
import { describeLeft, resealToEnd } from "../reseal.ts";

export async function setSecret(name: string, argument: string | undefined, options: SharedOptions): Promise<void> {
  const { client, projectId } = await openProject(options);
  const value = argument ?? (await askForValue(name));
  // Most often an unset shell variable, which must not wipe a working secret.
  if (value === "") {
    refuse("invalid_request", `The value of ${name} is empty. To remove a secret, use \`foldwork secrets delete\`.`);
  }
  show(options, await client.secrets.set({ projectId, name, value }), `Set ${name}.`);
}

export async function askForValue(name: string): Promise<string> {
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

export async function importSecrets(file: string | undefined, options: SharedOptions): Promise<void> {
  const isStdin = file === undefined || file === "-";
  if (file === undefined && process.stdin.isTTY) refuse("invalid_request", "Name a file, or pipe one in.");
  const sourceName = isStdin ? "The input" : file;
  const { parseSecretsFile } = await import("../secrets-file.ts");
  const bytes = await readBytes(isStdin ? process.stdin : createReadStream(file), sourceName);
  const { secrets, emptyLines } = parseSecretsFile(bytes, sourceName);
  const { client, projectId } = await openProject(options);
  const { items } = await client.secrets.setMany({ projectId, secrets });
  const skipped = emptyLines.map((line) => `\nSkipped line ${line}: its value is empty.`).join("");
  show(options, { items, emptyLines }, `Set ${items.map(({ name }) => name).join(", ")}.${skipped}`);
}

export async function reseal(options: SharedOptions): Promise<void> {
  const total = await resealToEnd((await connect(process.cwd())).client);
  const done = `Values resealed under the key ${total.keyId}: ${total.resealed}.`;
  const isComplete = total.left.length === 0;
  show(options, total, `${done} ${isComplete ? "Nothing needs another key." : describeLeft(total)}`);
  if (!isComplete) process.exitCode = 1;
}
