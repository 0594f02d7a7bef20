// GitHub's answers, read into Foldwork's views.
import { z } from "zod";
import * as views from "../../../core/operations/code-hosts.ts";

const Author = z.object({ login: z.string() }).nullable();
const written = { user: Author, body: z.string().nullish(), html_url: z.string() };

function writtenOf(given: z.infer<z.ZodObject<typeof written>>): Pick<views.Comment, "author" | "body" | "url"> {
  return { author: given.user?.login ?? null, body: given.body ?? "", url: given.html_url };
}

export const Account = z.object({ login: z.string() });

export const Repository = z
  .object({
    full_name: z.string(),
    description: z.string().nullable(),
    private: z.boolean(),
    default_branch: z.string(),
    clone_url: z.string(),
    html_url: z.string(),
  })
  .transform(
    (given): views.HostedRepository => ({
      repository: given.full_name,
      description: given.description ?? "",
      isPrivate: given.private,
      defaultBranch: given.default_branch,
      gitUrl: given.clone_url,
      url: given.html_url,
    }),
  );

export const InstallationRepositories = z
  .object({ repositories: z.array(Repository) })
  .transform(({ repositories }) => repositories);

const Tip = z
  .object({ ref: z.string(), sha: z.string() })
  .transform(({ ref, sha }) => ({ branch: ref, commitSha: sha }));

export const PullRequest = z
  .object({
    number: z.int(),
    title: z.string(),
    state: z.string(),
    draft: z.boolean().optional(),
    merged_at: z.string().nullable(),
    head: Tip,
    base: Tip,
    ...written,
    updated_at: z.string(),
  })
  .transform(
    (given): views.PullRequest => ({
      number: given.number,
      title: given.title,
      state: given.merged_at ? "merged" : given.state === "open" ? "open" : "closed",
      isDraft: given.draft ?? false,
      head: given.head,
      base: given.base,
      ...writtenOf(given),
      updatedAt: given.updated_at,
    }),
  );

export const ChangedFile = z
  .object({
    filename: z.string(),
    previous_filename: z.string().optional(),
    status: z.string(),
    additions: z.int(),
    deletions: z.int(),
    patch: z.string().optional(),
  })
  .transform(
    ({ filename: path, previous_filename: previousPath, patch = null, ...rest }): views.ChangedFile => ({
      path,
      previousPath,
      ...rest,
      patch,
    }),
  );

/** GitHub's description allows for ids that no number can hold. None is near that yet. */
const Id = z.union([z.int(), z.bigint()]).transform(Number);
const comment = { id: Id, ...written, created_at: z.string() };

function commentOf(given: z.infer<z.ZodObject<typeof comment>>): views.Comment {
  return { id: given.id, ...writtenOf(given), createdAt: given.created_at };
}

export const Comment = z.object(comment).transform(commentOf);

/** `line` follows the pull request's head and is dropped once outdated, so the original place is what stays true. */
export const LineComment = z
  .object({
    ...comment,
    pull_request_review_id: Id.nullable(),
    path: z.string(),
    original_commit_id: z.string(),
    original_line: z.int().nullish(),
    original_start_line: z.int().nullish(),
    side: z.string().nullish(),
    subject_type: z.string().optional(),
    in_reply_to_id: Id.nullish(),
  })
  .transform((given): { reviewId: number | null; comment: views.LineComment } => ({
    reviewId: given.pull_request_review_id,
    comment: {
      ...commentOf(given),
      path: given.path,
      line: given.subject_type === "file" ? null : (given.original_line ?? null),
      startLine: given.original_start_line ?? undefined,
      side: given.side === "LEFT" ? "old" : "new",
      commitSha: given.original_commit_id,
      inReplyTo: given.in_reply_to_id ?? undefined,
    },
  }));

export const Review = z
  .object({
    id: Id,
    state: z.string().toLowerCase().pipe(views.Review.shape.state),
    commit_id: z.string().nullable(),
    ...written,
    submitted_at: z.string().nullish(),
  })
  .transform(
    (given): views.Review => ({
      id: given.id,
      state: given.state,
      commitSha: given.commit_id,
      ...writtenOf(given),
      submittedAt: given.submitted_at ?? null,
    }),
  );
