// Publishes a review exactly once, whatever answer is lost and however many calls race. It rests on two rules of
// GitHub's: an account has one pending review of a pull request at most, and a review is submitted only once.
// A draft is submitted only after a list that shows the draft, and no published review with its key. A second draft
// can exist only after the first was submitted or deleted, so that list shows what became of the first.
import { isGitHubFailure } from "../../../core/connections/github.ts";
import { Refusal, refuse } from "../../../core/errors.ts";
import type { NewReview, Review } from "../../../core/operations/code-hosts.ts";
import type { PullRequestId } from "../code-host.ts";
import { type GitHubApi, partsOf } from "./api.ts";
import { isMarked, Marker, unmarked } from "./marks.ts";
import * as read from "./readers.ts";

const ROUNDS_MAX_COUNT = 12;
/** Another call's draft that outlasts this is taken as abandoned. If it was not, that call makes another. */
const DRAFT_PATIENCE_MS = 2000;
const DRAFT_LOOK_EVERY_MS = 500;

const EVENTS = { comment: "COMMENT", approve: "APPROVE", request_changes: "REQUEST_CHANGES" } as const;
const SIDES = { old: "LEFT", new: "RIGHT" };

export class ReviewPublication {
  readonly #api: GitHubApi;
  readonly #pull: { owner: string; repo: string; pull_number: number };
  readonly #review: NewReview;
  readonly #marker: Marker;

  constructor(api: GitHubApi, { repository, number }: PullRequestId, review: NewReview, mark: string) {
    this.#api = api;
    this.#pull = { ...partsOf(repository), pull_number: number };
    this.#review = review;
    this.#marker = new Marker(mark, review);
  }

  async publish(): Promise<Review> {
    const firstSeenAtMs = new Map<number, number>();
    for (let round = 0; round < ROUNDS_MAX_COUNT; round++) {
      const { published, draft } = await this.#look();
      if (published) {
        if (draft && this.#marker.hasKey(draft)) await this.#discard(draft);
        return this.#marker.repeatOf(published);
      }
      if (!draft) await this.#createDraft();
      else if (this.#marker.hasContent(draft)) {
        const submitted = await this.#submit(draft);
        if (submitted) return unmarked(submitted);
      } else if (!isMarked(draft)) {
        refuse("wrong_state", `${draft.author} has a pending review at ${draft.url}. Submit or discard that first.`);
      } else {
        const sinceMs = firstSeenAtMs.get(draft.id) ?? Date.now();
        firstSeenAtMs.set(draft.id, sinceMs);
        if (Date.now() - sinceMs >= DRAFT_PATIENCE_MS) await this.#discard(draft);
        else await scheduler.wait(DRAFT_LOOK_EVERY_MS);
      }
    }
    refuse("unavailable", "Other reviews by this account kept coming between. Ask again with the same key.");
  }

  /** GitHub shows a pending review to its author alone. */
  async #look(): Promise<{ published?: Review; draft?: Review }> {
    const found: { published?: Review; draft?: Review } = {};
    const route = "GET /repos/{owner}/{repo}/pulls/{pull_number}/reviews";
    for await (const review of this.#api.all(route, this.#pull, read.Review.array())) {
      if (review.state === "pending") found.draft ??= review;
      else if (this.#marker.hasKey(review)) found.published ??= review;
    }
    return found;
  }

  async #createDraft(): Promise<void> {
    const { commitSha, body, comments } = this.#review;
    const draft = {
      ...this.#pull,
      commit_id: commitSha,
      body: this.#marker.addTo(body),
      comments: comments.map(({ path, line, startLine = line, side, body }) => ({
        path,
        body,
        line,
        side: SIDES[side],
        ...(startLine < line && { start_line: startLine, start_side: SIDES[side] }),
      })),
    };
    await this.#api
      .call("POST /repos/{owner}/{repo}/pulls/{pull_number}/reviews", draft, read.Review)
      .catch((error) => {
        if (!isGitHubFailure(error, 422, /one pending review/i)) throw error;
      });
  }

  /** Undefined where another call has submitted or deleted the draft. */
  async #submit(draft: Review): Promise<Review | undefined> {
    const { verdict, body } = this.#review;
    try {
      if (verdict === "approve") await this.#checkHead();
      return await this.#api.call(
        "POST /repos/{owner}/{repo}/pulls/{pull_number}/reviews/{review_id}/events",
        { ...this.#pull, review_id: draft.id, event: EVENTS[verdict], body: this.#marker.addTo(body) },
        read.Review,
      );
    } catch (error) {
      // After a failure that may pass, the draft stays for the repeat.
      if (!(error instanceof Refusal) || error.code === "upstream_failed") throw error;
      if (await this.#discard(draft)) throw error;
      return undefined;
    }
  }

  /** GitHub counts an approval of an older commit for the newest one too. */
  async #checkHead(): Promise<void> {
    const { head } = await this.#api.call(
      "GET /repos/{owner}/{repo}/pulls/{pull_number}",
      this.#pull,
      read.PullRequest,
    );
    if (head.commitSha !== this.#review.commitSha)
      refuse("ref_moved", `The pull request is now at ${head.commitSha}. Review that commit to approve it.`, {
        head: head.commitSha,
      });
  }

  /** False where it is a draft no more. GitHub deletes no review that has been submitted. */
  async #discard({ id }: Review): Promise<boolean> {
    try {
      const route = "DELETE /repos/{owner}/{repo}/pulls/{pull_number}/reviews/{review_id}";
      await this.#api.call(route, { ...this.#pull, review_id: id }, read.Review);
      return true;
    } catch (error) {
      if (isGitHubFailure(error, 404) || isGitHubFailure(error, 422)) return false;
      throw error;
    }
  }
}
