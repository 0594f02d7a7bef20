import { z } from "zod";
import { Bytes, contract, inProject, PROJECT_PATH, paged, pageOf } from "./contract.ts";

export const DEFAULT_BRANCH = "main";

/** In place of a ref: the caller's own draft. */
export const OWN_DRAFT = "@draft";

export const Ref = z
  .string()
  .min(1)
  .max(255)
  .default(DEFAULT_BRANCH)
  .describe(`A branch, a tag, a commit's full id or, for reading, ${OWN_DRAFT}`);

export const FileChange = z.union([
  z.string().describe("Text, stored as UTF-8"),
  z.strictObject({ base64: z.string(), executable: z.boolean().optional() }),
  z.null().describe("Deletes the file"),
]);
export type FileChange = z.infer<typeof FileChange>;

/** Checked in place, since `z.record` makes a copy that leaves out a file named `__proto__`. */
export const FileChanges = z
  .unknown()
  .superRefine((files, context) => {
    if (!z.util.isPlainObject(files)) return context.addIssue({ code: "invalid_type", expected: "record" });
    for (const [path, change] of Object.entries(files)) {
      if (FileChange.safeParse(change).success) continue;
      context.addIssue({ code: "custom", path: [path], message: "Expected text, {base64, executable?} or null" });
    }
  })
  .meta({
    type: "object",
    additionalProperties: { anyOf: z.toJSONSchema(FileChange).anyOf },
  }) as z.ZodType<Record<string, FileChange>, Record<string, FileChange>>;

export const FileEntry = z.object({ path: z.string(), sha: z.string().describe("Its git blob id"), mode: z.string() });
export type FileEntry = z.infer<typeof FileEntry>;

export const commits = {
  create: contract({
    summary: "Commit changes to files. With nothing changed, it gives the head and makes no commit",
    method: "POST",
    path: `${PROJECT_PATH}/commits`,
    permission: "program:write",
    input: z.strictObject({
      ...inProject,
      message: z.string().min(1).max(65_536),
      files: FileChanges,
      branch: z.string().min(1).max(255).default(DEFAULT_BRANCH).describe("A new branch starts from main"),
      expectedHead: z.string().max(64).nullable().optional().describe("null expects that the branch does not exist"),
    }),
    output: z.object({ sha: z.string() }),
  }),
};

export const files = {
  read: contract({
    summary: "Read a file's bytes",
    method: "GET",
    path: `${PROJECT_PATH}/files/:path{.+}`,
    permission: "program:read",
    input: z.strictObject({ ...inProject, path: z.string(), ref: Ref }),
    output: Bytes,
  }),
  list: contract({
    summary: "List every file of a commit, in git's order",
    method: "GET",
    path: `${PROJECT_PATH}/files`,
    permission: "program:read",
    input: z.strictObject({ ...inProject, ref: Ref, ...paged }),
    output: pageOf(FileEntry).extend({
      commitSha: z.string().nullable().describe("null while the repository has no commit"),
    }),
  }),
};
