// A pack is a set of files that Foldwork ships, to be installed into a project.
import { z } from "zod";
import { contract, inProject, PROJECT_PATH, paged, pageOf } from "./contract.ts";

/** Among the static assets, which keeps the packs out of the Worker's bundle. Each pack's files, by their paths. */
export const PACKS_ASSET = "/packs.json";
export type Packs = Record<string, Record<string, string>>;

export const packs = {
  list: contract({
    summary: "List the packs of files that can be installed into a project",
    method: "GET",
    path: "/api/packs",
    permission: "anyone",
    input: z.strictObject(paged),
    output: pageOf(z.object({ name: z.string(), files: z.array(z.string()) })),
  }),
  install: contract({
    summary: "Add a pack's files to main as one commit. It overwrites nothing, and deploys nothing",
    method: "POST",
    path: `${PROJECT_PATH}/packs/:name`,
    permission: "program:write",
    input: z.strictObject({ ...inProject, name: z.string().max(100) }),
    output: z.object({
      sha: z.string(),
      kept: z.array(z.string()).describe("Its paths that the project has already, and that are left as they are"),
    }),
  }),
};
