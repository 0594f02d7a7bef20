import { z } from "zod";
import { isGitHubFailure } from "../../../core/connections/github.ts";
import { tooLargeAnswer } from "../../../core/connections/upstream.ts";
import { refuse } from "../../../core/errors.ts";
import { VALUE_MAX_BYTES } from "../../../core/limits.ts";
import type {
  ChangedFile,
  Comment,
  HostedRepository,
  LineComment,
  NewReview,
  PullRequest,
  Review,
} from "../../../core/operations/code-hosts.ts";
import type { Page } from "../../../core/operations/contract.ts";
import type { Line } from "../../connections/line.ts";
import type { CodeHost, NewPullRequest, NewRepository, Paging, PullRequestId } from "../code-host.ts";
import { GitHubApi, partsOf } from "./api.ts";
import { Marker, unmarked } from "./marks.ts";
import * as read from "./readers.ts";
import { ReviewPublication } from "./review.ts";

const REPOSITORY = "/repos/{owner}/{repo}";
const PULL = `${REPOSITORY}/pulls/{pull_number}`;
const COMMENTS = `${REPOSITORY}/issues/{issue_number}/comments`;

function pullOf({ repository, number }: PullRequestId): { owner: string; repo: string; pull_number: number } {
  return { ...partsOf(repository), pull_number: number };
}

function issueOf({ repository, number }: PullRequestId): { owner: string; repo: string; issue_number: number } {
  return { ...partsOf(repository), issue_number: number };
}

export class GitHub implements CodeHost {
  readonly #api: GitHubApi;

  constructor(line: Line) {
    this.#api = new GitHubApi(line);
  }

  repositories(paging: Paging): Promise<Page<HostedRepository>> {
    return this.#api.isApp
      ? this.#api.page("GET /installation/repositories", {}, read.InstallationRepositories, paging)
      : this.#api.page("GET /user/repos", { sort: "full_name" }, read.Repository.array(), paging);
  }

  repository(repository: string): Promise<HostedRepository> {
    return this.#api.call(`GET ${REPOSITORY}`, partsOf(repository), read.Repository);
  }

  async createRepository({ repository, isPrivate, ...wanted }: NewRepository, mark: string): Promise<HostedRepository> {
    const { owner, repo } = partsOf(repository);
    const label = `[foldwork ${mark}]`;
    const settings = { name: repo, private: isPrivate, description: `${wanted.description} ${label}`.trim() };
    const account = this.#api.isApp ? undefined : await this.#api.call("GET /user", {}, read.Account);
    try {
      return account?.login.toLowerCase() === owner.toLowerCase()
        ? await this.#api.call("POST /user/repos", settings, read.Repository)
        : await this.#api.call("POST /orgs/{org}/repos", { org: owner, ...settings }, read.Repository);
    } catch (error) {
      if (isGitHubFailure(error, 404))
        refuse("not_found", `${owner} is no organization that the connection reaches, nor its own personal account.`);
      if (!isGitHubFailure(error, 422, /already exists/i)) throw error;
    }

    const found = await this.repository(repository).catch((error) => {
      if (!isGitHubFailure(error, 404)) throw error;
    });
    const branches = async (): Promise<unknown[]> =>
      this.#api.call(`GET ${REPOSITORY}/branches`, { owner, repo, per_page: 1 }, z.array(z.unknown()));
    if (!found?.description.includes(label) || (await branches()).length > 0)
      refuse("wrong_state", `${repository} exists already. Choose another name, or import it into a new project.`);
    return found;
  }

  async openPullRequest(repository: string, { branch, isDraft, ...wanted }: NewPullRequest): Promise<PullRequest> {
    const parts = partsOf(repository);
    const find = async (): Promise<PullRequest | undefined> => {
      const filter = { ...parts, head: `${parts.owner}:${branch}`, state: "open" } as const;
      const found = await this.#api.call(`GET ${REPOSITORY}/pulls`, filter, read.PullRequest.array());
      return found.find(({ head }) => head.branch === branch);
    };
    const create = (): Promise<PullRequest> =>
      this.#api
        .call(`POST ${REPOSITORY}/pulls`, { ...parts, ...wanted, head: branch, draft: isDraft }, read.PullRequest)
        .catch(async (error) => {
          const raced = isGitHubFailure(error, 422, /already exists/i) && (await find());
          if (raced) return raced;
          throw error;
        });
    return (await find()) ?? create();
  }

  pullRequests(repository: string, state: "open" | "closed" | "all", paging: Paging): Promise<Page<PullRequest>> {
    const filter = { ...partsOf(repository), state };
    return this.#api.page(`GET ${REPOSITORY}/pulls`, filter, read.PullRequest.array(), paging);
  }

  pullRequest(id: PullRequestId): Promise<PullRequest> {
    return this.#api.call(`GET ${PULL}`, pullOf(id), read.PullRequest);
  }

  files(id: PullRequestId, paging: Paging): Promise<Page<ChangedFile>> {
    return this.#api.page(`GET ${PULL}/files`, pullOf(id), read.ChangedFile.array(), paging);
  }

  comments(id: PullRequestId, paging: Paging): Promise<Page<Comment>> {
    return this.#api.page(`GET ${COMMENTS}`, issueOf(id), read.Comment.transform(unmarked).array(), paging);
  }

  async comment(id: PullRequestId, text: string, mark?: string): Promise<Comment> {
    // Issues share the numbers and this route, and a wrong number must not put the comment on one.
    await this.pullRequest(id);
    const marker = mark === undefined ? undefined : new Marker(mark, text);
    if (marker) {
      for await (const comment of this.#api.all(`GET ${COMMENTS}`, issueOf(id), read.Comment.array()))
        if (marker.hasKey(comment)) return marker.repeatOf(comment);
    }
    const body = marker?.addTo(text) ?? text;
    return unmarked(await this.#api.call(`POST ${COMMENTS}`, { ...issueOf(id), body }, read.Comment));
  }

  async reviews(id: PullRequestId, paging: Paging): Promise<Page<Review & { comments: LineComment[] }>> {
    const page = await this.#api.page(`GET ${PULL}/reviews`, pullOf(id), read.Review.array(), paging);
    // A person's draft is theirs alone, also where the project's connection is their account.
    const published = page.items.filter(({ state }) => state !== "pending");
    const items = published.map((review) => ({ ...unmarked(review), comments: [] as LineComment[] }));
    // One list of them all takes fewer requests than a list for each review.
    const comments =
      items.length > 0 ? this.#api.all(`GET ${PULL}/comments`, pullOf(id), read.LineComment.array()) : [];
    let characters = 0;
    for await (const { reviewId, comment } of comments) {
      const review = items.find(({ id }) => id === reviewId);
      if (!review) continue;
      characters += comment.body.length;
      if (characters > VALUE_MAX_BYTES) throw tooLargeAnswer();
      review.comments.push(comment);
    }
    return { ...page, items };
  }

  review(id: PullRequestId, review: NewReview, mark: string): Promise<Review> {
    return new ReviewPublication(this.#api, id, review, mark).publish();
  }
}
