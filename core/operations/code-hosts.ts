// A code host acts through a connection of kind "github". Each operation's id is its name in a tool policy.
import { z } from "zod";
import { contract, inProject, PROJECT_PATH, paged, pageOf } from "./contract.ts";
import { ImportView, imports, remote, Synced } from "./remotes.ts";

/** GitHub takes 65,536 characters, and a mark is added. */
const TEXT_MAX_CHARACTERS = 65_000;
const REVIEW_COMMENTS_MAX_COUNT = 200;

export const RepositoryName = z
  .string()
  .regex(/^\w[\w-]{0,99}\/(?!\.\.?$)[\w.-]{1,100}(?<!\.git)$/, 'must be "owner/name", such as "acme/shop"');

const connection = z.string().min(1).max(500).describe('A connection of kind "github"');
const Text = z.string().max(TEXT_MAX_CHARACTERS);
const Prose = Text.regex(/\S/, "must not be empty");
const IdempotencyKey = z.string().min(1).max(500);
const Line = z.int().min(1);
const Side = z.enum(["old", "new"]);

export const HostedRepository = z.object({
  repository: z.string().describe("owner/name"),
  description: z.string(),
  isPrivate: z.boolean(),
  defaultBranch: z.string(),
  gitUrl: z.string(),
  url: z.string(),
});
export type HostedRepository = z.infer<typeof HostedRepository>;

const Tip = z.object({ branch: z.string(), commitSha: z.string() });
/** The author is null where the account has been deleted. */
const written = { author: z.string().nullable(), body: z.string(), url: z.string() };

export const PullRequest = z.object({
  number: z.int(),
  title: z.string(),
  state: z.enum(["open", "closed", "merged"]),
  isDraft: z.boolean(),
  head: Tip,
  base: Tip,
  ...written,
  updatedAt: z.string(),
});
export type PullRequest = z.infer<typeof PullRequest>;

export const ChangedFile = z.object({
  path: z.string(),
  previousPath: z.string().optional(),
  status: z.string().describe("Such as added, removed, modified or renamed"),
  additions: z.int(),
  deletions: z.int(),
  patch: z.string().nullable().describe("Null for a binary file, and for a change that the host finds too large"),
});
export type ChangedFile = z.infer<typeof ChangedFile>;

export const Comment = z.object({ id: z.int(), ...written, createdAt: z.string() });
export type Comment = z.infer<typeof Comment>;

export const LineComment = Comment.extend({
  path: z.string(),
  line: z.int().nullable().describe("In commitSha. Null for a comment on the whole file"),
  startLine: z.int().optional(),
  side: Side,
  commitSha: z.string(),
  inReplyTo: z.int().optional(),
});
export type LineComment = z.infer<typeof LineComment>;

export const Review = z.object({
  id: z.int(),
  state: z.enum(["approved", "changes_requested", "commented", "dismissed", "pending"]),
  commitSha: z.string().nullable(),
  ...written,
  submittedAt: z.string().nullable(),
});
export type Review = z.infer<typeof Review>;

export const NewReview = z.strictObject({
  commitSha: z.string().regex(/^[0-9a-f]{40}$/, "must be the full id of the commit that was reviewed"),
  verdict: z.enum(["comment", "approve", "request_changes"]).default("comment"),
  body: Text.default(""),
  comments: z
    .array(
      z
        .strictObject({
          path: z.string().min(1).max(4096),
          line: Line.describe("It must be in the diff. Of a range, the last"),
          startLine: Line.optional(),
          side: Side.default("new").describe("With old, the lines are those before the change"),
          body: Prose,
        })
        .refine(({ line, startLine = line }) => startLine <= line, "must not have its startLine after its line"),
    )
    .max(REVIEW_COMMENTS_MAX_COUNT)
    .default([]),
});
export type NewReview = z.infer<typeof NewReview>;

const asking = { ...inProject, connection: connection.default("github") };

export const codeHost = {
  repositories: contract({
    summary: "List the repositories that a connection reaches",
    method: "GET",
    path: `${PROJECT_PATH}/code-host/repositories`,
    permission: "connection",
    input: z.strictObject({ ...asking, ...paged }),
    output: pageOf(HostedRepository),
  }),
  import: contract({
    summary: "Import a repository, by its name, into an empty project. It goes on after the answer",
    method: "POST",
    path: `${PROJECT_PATH}/code-host/import`,
    permission: "program:write",
    input: imports.fromUrl.input.omit({ url: true }).extend({ ...asking, repository: RepositoryName }),
    output: ImportView,
  }),
  publish: contract({
    summary: "Create a repository, make it the project's remote and push main. A repeat finishes what is left",
    method: "POST",
    path: `${PROJECT_PATH}/code-host/publish`,
    permission: "*",
    input: z.strictObject({
      ...asking,
      repository: RepositoryName,
      description: z.string().max(300).default(""),
      isPrivate: z.boolean().default(true),
    }),
    output: HostedRepository.extend({ synced: Synced }),
  }),
};

const inRepository = {
  ...inProject,
  connection: connection.optional().describe('The default is the remote\'s, or with a repository "github"'),
  repository: RepositoryName.optional().describe("The default is the project's remote"),
};
const inPullRequest = { ...inRepository, number: z.coerce.number<number>().int().min(1) };
const PULL_REQUESTS_PATH = `${PROJECT_PATH}/pull-requests`;

export const pullRequests = {
  open: contract({
    summary: "Push a ref to a work/ branch of the remote, and give that branch's pull request, opening it if need be",
    method: "POST",
    path: PULL_REQUESTS_PATH,
    permission: "program:write",
    input: remote.pushBranch.input.extend({
      title: z.string().trim().min(1).max(256),
      body: Text.default(""),
      base: z.string().min(1).max(255).optional().describe("The default is the remote's default branch"),
      isDraft: z.boolean().default(false),
    }),
    output: PullRequest,
  }),
  list: contract({
    summary: "List pull requests, newest first",
    method: "GET",
    path: PULL_REQUESTS_PATH,
    permission: "connection",
    input: z.strictObject({ ...inRepository, state: z.enum(["open", "closed", "all"]).default("open"), ...paged }),
    output: pageOf(PullRequest),
  }),
  get: contract({
    summary: "Get a pull request",
    method: "GET",
    path: `${PULL_REQUESTS_PATH}/:number`,
    permission: "connection",
    input: z.strictObject(inPullRequest),
    output: PullRequest,
  }),
  files: contract({
    summary: "List the files that a pull request changes, with their patches",
    method: "GET",
    path: `${PULL_REQUESTS_PATH}/:number/files`,
    permission: "connection",
    input: z.strictObject({ ...inPullRequest, ...paged }),
    output: pageOf(ChangedFile),
  }),
  comments: contract({
    summary: "List the comments in a pull request's conversation, oldest first",
    method: "GET",
    path: `${PULL_REQUESTS_PATH}/:number/comments`,
    permission: "connection",
    input: z.strictObject({ ...inPullRequest, ...paged }),
    output: pageOf(Comment),
  }),
  comment: contract({
    summary: "Comment on a pull request",
    method: "POST",
    path: `${PULL_REQUESTS_PATH}/:number/comments`,
    permission: "connection",
    input: z.strictObject({
      ...inPullRequest,
      body: Prose,
      idempotencyKey: IdempotencyKey.optional().describe("A later repeat with this key gives the first comment"),
    }),
    output: Comment,
  }),
  reviews: contract({
    summary: "List a pull request's reviews with their line comments, oldest first",
    method: "GET",
    path: `${PULL_REQUESTS_PATH}/:number/reviews`,
    permission: "connection",
    input: z.strictObject({ ...inPullRequest, ...paged }),
    output: pageOf(Review.extend({ comments: z.array(LineComment) })),
  }),
  review: contract({
    summary: "Publish a review of one commit of a pull request, exactly once for its key",
    method: "POST",
    path: `${PULL_REQUESTS_PATH}/:number/reviews`,
    permission: "connection",
    input: z.strictObject({ ...inPullRequest, ...NewReview.shape, idempotencyKey: IdempotencyKey }),
    output: Review,
  }),
};

export type CodeHostAction = `codeHost.${keyof typeof codeHost}` | `pullRequests.${keyof typeof pullRequests}`;

const ACTIONS: string[] = Object.entries({ codeHost, pullRequests }).flatMap(([group, actions]) =>
  Object.keys(actions).map((action) => `${group}.${action}`),
);

export function isCodeHostAction({ kind }: { kind?: string }, action = ""): boolean {
  return kind === "github" && ACTIONS.includes(action);
}
