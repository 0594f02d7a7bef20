// A folder's link lists the projects that it has been deployed to. On each server, the first is its linked project.
import { join } from "node:path";
import { z } from "zod";
import { FileEntry } from "../../core/operations/files.ts";
import { readState, writeState } from "../state-file.ts";
import { createLocalFolder, LOCAL_FOLDER } from "./root.ts";

const LINK_FILE = "link.json";

const LinkedProject = z.object({
  id: z.string(),
  url: z.string(),
  /** This folder created the project, and no deploy of it has succeeded yet. */
  isNew: z.boolean(),
  /** Each file as it was when the folder and the server last agreed on it. */
  files: z.array(FileEntry),
});
export type LinkedProject = z.infer<typeof LinkedProject>;

const Link = z.object({ version: z.literal(1), projects: z.array(LinkedProject) });

export function readLink(root: string): LinkedProject[] {
  return readState(join(root, LOCAL_FOLDER, LINK_FILE), Link)?.projects ?? [];
}

export function saveLinkedProject(root: string, project: LinkedProject): void {
  const byId = new Map(readLink(root).map((linked) => [linked.id, linked])).set(project.id, project);
  const link: z.infer<typeof Link> = { version: 1, projects: [...byId.values()] };
  writeState(join(createLocalFolder(root), LINK_FILE), link);
}
