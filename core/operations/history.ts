// Reading a project's repository without git: its refs, commits, folders and differences.
import { z } from "zod";
import { contract, inProject, PROJECT_PATH, paged, pageOf } from "./contract.ts";
import { Ref } from "./files.ts";

const Path = z
  .string()
  .max(1000)
  .transform((path) => path.replace(/\/$/, ""))
  .default("")
  .describe("A file or a folder. The whole tree by default");

export const RefView = z.object({
  kind: z.enum(["branch", "tag"]),
  name: z.string(),
  sha: z.string().describe("For an annotated tag, of what it points to"),
});
export type RefView = z.infer<typeof RefView>;

export const CommitView = z.object({
  sha: z.string(),
  parents: z.array(z.string()),
  author: z.object({ name: z.string(), email: z.string() }),
  committedAt: z.iso.datetime(),
  message: z.string().describe("Cut when long"),
});
export type CommitView = z.infer<typeof CommitView>;

export const TreeItem = z.object({
  name: z.string(),
  type: z.enum(["file", "folder", "link", "submodule"]),
  mode: z.string(),
  sha: z.string(),
  size: z.int().optional().describe("Of a file or a link, in bytes"),
});
export type TreeItem = z.infer<typeof TreeItem>;

export const Found = z.object({
  commitSha: z.string().nullable().describe("null while the repository has no commit"),
  item: TreeItem.nullable().describe("null where there is nothing"),
});
export type Found = z.infer<typeof Found>;

export const Comparison = z.object({
  sha: z.string(),
  intoSha: z.string(),
  baseSha: z.string().nullable().describe("The last commit that both have, or null for none. Diff from it"),
});
export type Comparison = z.infer<typeof Comparison>;

const Side = z.object({ mode: z.string(), sha: z.string() }).nullable();

export const FileDifference = z.object({
  path: z.string(),
  before: Side.describe("null for a file that was added"),
  after: Side.describe("null for a file that was deleted"),
  patch: z.string().optional().describe("The hunks of a unified diff"),
  omitted: z
    .enum(["binary", "too_large"])
    .optional()
    .describe("Why there is no patch. Text that is not UTF-8 counts as binary"),
});
export type FileDifference = z.infer<typeof FileDifference>;

export const LineMatch = z.object({ path: z.string(), line: z.int(), text: z.string().describe("Cut when long") });
export type LineMatch = z.infer<typeof LineMatch>;

const reading = { method: "GET", permission: "program:read" } as const;

export const history = {
  refs: contract({
    summary: "List the branches, and then the tags",
    ...reading,
    path: `${PROJECT_PATH}/refs`,
    input: z.strictObject({ ...inProject, ...paged }),
    output: pageOf(RefView),
  }),
  log: contract({
    summary: "List a ref's commits, each before its parents. With a path a page may be short, or empty",
    ...reading,
    path: `${PROJECT_PATH}/commits`,
    input: z.strictObject({ ...inProject, ref: Ref, path: Path, ...paged }),
    output: pageOf(CommitView),
  }),
  tree: contract({
    summary: "List what one folder holds, in git's order",
    ...reading,
    path: `${PROJECT_PATH}/tree`,
    input: z.strictObject({ ...inProject, ref: Ref, path: Path, ...paged }),
    output: pageOf(TreeItem),
  }),
  find: contract({
    summary: "Tell what is at a path, if anything, and which commit the ref is at",
    ...reading,
    path: `${PROJECT_PATH}/entry`,
    input: z.strictObject({ ...inProject, ref: Ref, path: Path }),
    output: Found,
  }),
  compare: contract({
    summary: "Find where two lines of history parted",
    ...reading,
    path: `${PROJECT_PATH}/comparison`,
    input: z.strictObject({ ...inProject, ref: Ref.unwrap(), into: Ref }),
    output: Comparison,
  }),
  diff: contract({
    summary: "List the files that differ between two commits, with their patches. A page may be short",
    ...reading,
    path: `${PROJECT_PATH}/diff`,
    input: z.strictObject({
      ...inProject,
      ref: Ref,
      from: Ref.unwrap()
        .optional()
        .describe("Its first parent by default. The id of git's empty tree stands for nothing"),
      path: Path,
      ...paged,
    }),
    output: pageOf(FileDifference),
  }),
  search: contract({
    summary:
      "Find the lines of a commit's text files that hold a text, in any letter case. A page may be short, or empty",
    ...reading,
    path: `${PROJECT_PATH}/file-search`,
    input: z.strictObject({ ...inProject, ref: Ref, query: z.string().min(1).max(1000), ...paged }),
    output: pageOf(LineMatch),
  }),
};
