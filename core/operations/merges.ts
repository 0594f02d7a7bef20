import { z } from "zod";
import { contract, inProject, PROJECT_PATH } from "./contract.ts";
import { DEFAULT_BRANCH, Ref } from "./files.ts";

const Branch = z.string().min(1).max(255);
export const Message = z.string().min(1).max(65_536);
export const ExpectedHead = z.string().max(64).toLowerCase().optional();

export const MergeOutcome = z.object({
  status: z.enum(["merged", "fast_forward", "up_to_date", "conflict"]).describe("conflict only in a dry run"),
  sha: z.string().describe("Where the branch is now. A dry run leaves it where it was"),
  paths: z.array(z.string()).optional().describe("The files that conflict"),
});
export type MergeOutcome = z.infer<typeof MergeOutcome>;

export const merges = {
  create: contract({
    summary:
      "Merge into a branch as git would. A conflict changes nothing, and is a 409 with the files in details.paths",
    method: "POST",
    path: `${PROJECT_PATH}/merges`,
    permission: "program:write",
    input: z.strictObject({
      ...inProject,
      from: Ref.unwrap(),
      into: Branch.default(DEFAULT_BRANCH),
      message: Message.optional(),
      expectedHead: ExpectedHead.describe("The commit that `into` must be at"),
      squash: z.boolean().default(false).describe("Makes one commit with one parent"),
      dryRun: z.boolean().default(false).describe("Only tells the outcome"),
    }),
    output: MergeOutcome,
  }),
};

export const branches = {
  create: contract({
    summary: "Create a branch",
    method: "POST",
    path: `${PROJECT_PATH}/branches`,
    permission: "program:write",
    input: z.strictObject({ ...inProject, name: Branch, from: Ref }),
    output: z.object({ sha: z.string() }),
  }),
  delete: contract({
    summary: "Delete a branch",
    method: "DELETE",
    path: `${PROJECT_PATH}/branches/:name{.+}`,
    permission: "program:write",
    input: z.strictObject({ ...inProject, name: Branch, expectedHead: ExpectedHead }),
    output: z.object({ sha: z.string().describe("Where it was") }),
  }),
};
