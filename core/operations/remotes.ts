// A project has at most one remote: a repository on a code host, whose default branch stands for `main`.
// One that was empty when it was linked is "created", and is kept level with `main`. Any other is "imported": Foldwork
// only fetches from it, and writes nothing there but `work/` branches of its own. No caller chooses which it is.
// The credential is that of an ordinary connection, which the caller must hold. It goes only under that connection's
// `gitUrl`, and tool policies know the traffic as the operations `git.fetch` and `git.push`.
import { z } from "zod";
import { ConnectionName } from "../connections/settings.ts";
import { contract, inProject, PROJECT_PATH, RawBody } from "./contract.ts";
import { Ref } from "./files.ts";

export const WORK_PREFIX = "work/";

const REMOTE_PATH = `${PROJECT_PATH}/remote`;
const IMPORT_PATH = `${PROJECT_PATH}/import`;

const source = {
  url: z.string().min(1).max(2000).describe("As for git clone, over https"),
  connection: ConnectionName.optional().describe("Whose gitUrl the URL is under. A public repository needs none"),
};

const waitMs = z.coerce.number<number>().int().min(0).max(60_000).default(0).describe("How long to wait for its end");

const Failure = z.object({ code: z.string(), message: z.string() });

export const Synced = z.object({
  outcome: z
    .enum(["up_to_date", "pushed", "fast_forwarded", "merged", "rescued", "ahead", "diverged"])
    .describe("The last two are of an imported remote, and change nothing"),
  sha: z.string().nullable().describe("Of main, afterwards"),
  remoteSha: z.string().nullable().describe("Of the remote's default branch, afterwards"),
  rescueBranch: z.string().optional().describe("On the remote, with what main holds"),
  conflicts: z.array(z.string()).optional().describe("The first 100 paths. None where no merge could be tried"),
  deploy: z.string().optional().describe("How the deploy of what came in went"),
});
export type Synced = z.infer<typeof Synced>;

export const RemoteView = z.object({
  url: z.string(),
  connection: z.string().optional(),
  origin: z.enum(["created", "imported"]),
  defaultBranch: z.string().describe("The remote's name for main"),
  linkedBy: z.string().describe("Whose access a sync has that nobody asked for"),
  lastSync: z
    .object({ at: z.iso.datetime(), result: Synced.optional(), error: Failure.optional() })
    .nullable()
    .describe("With its result or its error"),
  nextSyncAt: z.iso.datetime().nullable().describe("Set while a sync is due"),
});
export type RemoteView = z.infer<typeof RemoteView>;

export const ImportView = z.object({
  id: z.string(),
  status: z.enum(["receiving", "checking", "completed", "failed"]),
  url: z.string().optional().describe("Absent for a bundle"),
  receivedBytes: z.number(),
  checkedBytes: z.number().describe("Of those received"),
  objects: z.number().describe("How many the pack holds, once that is known"),
  result: z
    .object({
      sha: z.string().describe("Of main"),
      branches: z.number(),
      tags: z.number(),
      renamed: z.array(z.object({ from: z.string(), to: z.string() })),
      leftOut: z.array(z.object({ ref: z.string(), reason: z.string() })).describe("The first 100"),
      leftOutCount: z.number(),
    })
    .optional(),
  error: Failure.optional(),
});
export type ImportView = z.infer<typeof ImportView>;

export const remote = {
  get: contract({
    summary: "Read the project's remote, and how its last sync went",
    method: "GET",
    path: REMOTE_PATH,
    permission: "program:read",
    input: z.strictObject(inProject),
    output: RemoteView,
  }),
  status: contract({
    summary: "Read the project's remote and its latest import. Each is null where there is none",
    method: "GET",
    path: `${REMOTE_PATH}/status`,
    permission: "program:read",
    input: z.strictObject(inProject),
    output: z.object({ remote: RemoteView.nullable(), latestImport: ImportView.nullable() }),
  }),
  // Whoever chooses the remote chooses what the next sync, by anyone, brings to main.
  link: contract({
    summary: "Link a repository on a code host. Linking the same one again changes its connection and its linker",
    method: "PUT",
    path: REMOTE_PATH,
    permission: "*",
    input: z.strictObject({
      ...inProject,
      ...source,
      defaultBranch: z.string().min(1).max(255).optional().describe("The default is the remote's own"),
    }),
    output: RemoteView,
  }),
  unlink: contract({
    summary: "Forget the remote. Nothing changes on the code host",
    method: "DELETE",
    path: REMOTE_PATH,
    permission: "*",
    input: z.strictObject(inProject),
    output: z.object({ url: z.string() }),
  }),
  sync: contract({
    summary: "Bring main and the remote's default branch level, as far as the remote's origin allows",
    method: "POST",
    path: `${REMOTE_PATH}/sync`,
    permission: "program:write",
    input: z.strictObject(inProject),
    output: Synced,
  }),
  pushBranch: contract({
    summary: "Send a branch to work/NAME on the remote, as a pull request needs. It never forces",
    method: "POST",
    path: `${REMOTE_PATH}/branches`,
    permission: "program:write",
    input: z.strictObject({
      ...inProject,
      ref: Ref,
      name: z.string().min(1).max(240).optional().describe("With or without work/. The default is the ref's own"),
    }),
    output: z.object({ branch: z.string().describe("On the remote, with work/"), sha: z.string() }),
  }),
};

export const imports = {
  fromUrl: contract({
    summary: "Import a git repository into an empty project. It goes on after the answer",
    method: "POST",
    path: IMPORT_PATH,
    permission: "program:write",
    input: z.strictObject({
      ...inProject,
      ...source,
      link: z.boolean().default(true).describe("Whether it becomes the project's remote"),
      waitMs,
    }),
    output: ImportView,
  }),
  fromBundle: contract({
    summary: "Import a file made by git bundle into an empty project. Once uploaded, it goes on after the answer",
    method: "POST",
    path: `${IMPORT_PATH}/bundle`,
    permission: "program:write",
    input: z.strictObject({ ...inProject, body: RawBody, contentType: z.string().optional(), waitMs }),
    output: ImportView,
  }),
  get: contract({
    summary: "Read how far the latest import is, or how it ended",
    method: "GET",
    path: IMPORT_PATH,
    permission: "program:read",
    input: z.strictObject({ ...inProject, waitMs }),
    output: ImportView,
  }),
};
