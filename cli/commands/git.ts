// Git with the credentials that the other commands use, so that no token sits in a URL or in git's settings.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { resolve } from "node:path";
import { refuse } from "../../core/errors.ts";
import { connect, tokenFor } from "../connection.ts";
import { saveLinkedProject } from "../folder/link.ts";
import { listServerFiles } from "../folder/upload.ts";
import { readText } from "../input.ts";
import { packagePath } from "../launcher/root.js";
import { print, show } from "../output.ts";
import { openProject, type SharedOptions } from "../projects.ts";

const forShell = (word: string): string => `'${word.replaceAll("'", "'\\''")}'`;

export async function clone(
  wanted: string | undefined,
  folder: string | undefined,
  options: SharedOptions,
): Promise<void> {
  const project = await openProject({ project: wanted ?? options.project });
  const { id, name, gitUrl } = await project.client.projects.get({ projectId: project.projectId });
  // Whoever named the project does not get to choose a place on this machine.
  const root = resolve(folder ?? (name.replace(/[^\p{L}\p{N}_-]+/gu, "-").replace(/^-+|-+$/g, "") || id));
  const key = `credential.${new URL(gitUrl).origin}.helper`;
  const helper = `!${forShell(process.execPath)} ${forShell(packagePath("cli/launcher/foldwork.js"))} credential`;
  // The empty value keeps other helpers from storing the token.
  const args = ["clone", "--config", `${key}=`, "--config", `${key}=${helper}`, "--", gitUrl, root];
  const [code] = await once(spawn("git", args, { stdio: ["ignore", 2, 2] }), "exit").catch(() =>
    refuse("unavailable", "git could not be started. Install it, and try again."),
  );
  if (code !== 0) refuse("unavailable", `git could not clone ${name}.`);
  saveLinkedProject(root, {
    id,
    url: (await connect(".")).url,
    isNew: false,
    files: (await listServerFiles(project)).files,
  });
  show(options, { id, name, folder: root }, `Cloned ${name} into ${root}.`);
}

/** Says nothing for a server that it does not know, and git then asks elsewhere. */
export async function credential(action: string): Promise<void> {
  const request = await readText(process.stdin, "Git's request");
  if (action !== "get") return;
  const field = (name: string): string | undefined => new RegExp(`^${name}=(.*)$`, "m").exec(request)?.[1];
  const token = await tokenFor(`${field("protocol")}://${field("host")}`);
  if (token) print(`username=foldwork\npassword=${token}`);
}
