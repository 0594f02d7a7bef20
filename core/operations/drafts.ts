import { z } from "zod";
import { contract, inProject, PROJECT_PATH } from "./contract.ts";
import { FileChanges } from "./files.ts";
import { ExpectedHead, Message } from "./merges.ts";

const DRAFT_PATH = `${PROJECT_PATH}/draft`;

export const DraftStatus = z.object({
  sha: z.string().nullable().describe("null without a draft"),
  baseSha: z.string().nullable().describe("The last commit of main that the draft has. Diff from it"),
  mainSha: z.string().nullable(),
  isBehind: z.boolean().describe("Whether main has moved since"),
  changes: z.array(z.object({ path: z.string(), change: z.enum(["added", "modified", "deleted"]) })),
  hasMoreChanges: z.boolean().describe("The list is cut when long. A diff has all of them"),
});
export type DraftStatus = z.infer<typeof DraftStatus>;

export const DraftPublished = z.object({
  status: z.enum(["published", "unchanged"]).describe("unchanged without a draft, or if main has all of it"),
  sha: z.string().nullable().describe("The commit on main"),
});
export type DraftPublished = z.infer<typeof DraftPublished>;

const writing = { method: "POST", permission: "program:write" } as const;
const expectedHead = ExpectedHead.describe("The commit that the draft must be at");
const Paths = z.array(z.string()).default([]);

export const drafts = {
  get: contract({
    summary: "Tell what your own draft changes, and whether main has moved since",
    method: "GET",
    path: DRAFT_PATH,
    permission: "program:read",
    input: z.strictObject(inProject),
    output: DraftStatus,
  }),
  save: contract({
    summary: "Save changes to files in your own draft, which nobody else can read",
    ...writing,
    path: `${DRAFT_PATH}/saves`,
    input: z.strictObject({
      ...inProject,
      files: FileChanges,
      expectedHead: ExpectedHead.describe("The commit that @draft was at when you read it. A new draft starts there"),
    }),
    output: z.object({ sha: z.string() }),
  }),
  publish: contract({
    summary: "Put your draft on main as one commit. A conflict is a 409 with the files in details.paths",
    ...writing,
    path: `${DRAFT_PATH}/publish`,
    input: z.strictObject({ ...inProject, message: Message, expectedHead }),
    output: DraftPublished,
  }),
  update: contract({
    summary: "Merge main into your draft, choosing a side for each file that conflicts",
    ...writing,
    path: `${DRAFT_PATH}/update`,
    input: z.strictObject({
      ...inProject,
      keepDraft: Paths.describe("Conflicting files that stay as the draft has them"),
      keepMain: Paths.describe("Conflicting files that become what main has"),
      expectedHead,
      expectedMain: ExpectedHead.describe("The commit that main must be at"),
    }),
    output: z.object({ sha: z.string() }),
  }),
  discard: contract({
    summary: "Discard your own draft",
    method: "DELETE",
    path: DRAFT_PATH,
    permission: "program:write",
    input: z.strictObject({ ...inProject, expectedHead }),
    output: z.object({ sha: z.string().nullable().describe("Where it was, or null if there was none") }),
  }),
};
