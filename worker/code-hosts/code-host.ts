// What Foldwork asks of a code host. Nothing here merges or moves a branch: only git pushes do, past their guard.
import type {
  ChangedFile,
  Comment,
  HostedRepository,
  LineComment,
  NewReview,
  PullRequest,
  Review,
} from "../../core/operations/code-hosts.ts";
import type { Page } from "../../core/operations/contract.ts";

export interface Paging {
  limit: number;
  cursor?: string;
}

export interface PullRequestId {
  repository: string;
  number: number;
}

export interface NewRepository {
  repository: string;
  description: string;
  isPrivate: boolean;
}

export interface NewPullRequest {
  branch: string;
  base: string;
  title: string;
  body: string;
  isDraft: boolean;
}

/**
 * A `mark` is the same for each repeat of one write, and nobody else can guess it. It is stored with what is
 * written, which is how a repeat finds the work of a call whose answer was lost.
 */
export interface CodeHost {
  repositories(paging: Paging): Promise<Page<HostedRepository>>;
  repository(repository: string): Promise<HostedRepository>;
  /** Gives one that exists only if it has the mark and no history. */
  createRepository(wanted: NewRepository, mark: string): Promise<HostedRepository>;
  /** Gives the branch's open one, if it has one. */
  openPullRequest(repository: string, wanted: NewPullRequest): Promise<PullRequest>;
  pullRequests(repository: string, state: "open" | "closed" | "all", paging: Paging): Promise<Page<PullRequest>>;
  pullRequest(id: PullRequestId): Promise<PullRequest>;
  files(id: PullRequestId, paging: Paging): Promise<Page<ChangedFile>>;
  comments(id: PullRequestId, paging: Paging): Promise<Page<Comment>>;
  comment(id: PullRequestId, body: string, mark?: string): Promise<Comment>;
  reviews(id: PullRequestId, paging: Paging): Promise<Page<Review & { comments: LineComment[] }>>;
  review(id: PullRequestId, review: NewReview, mark: string): Promise<Review>;
}
