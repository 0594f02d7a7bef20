// The stand-in's pull requests and reviews. Their commits and patches are git's own.
import type { Call, Routes } from "./routes.ts";
import { allows, branchesOf, fail, fullName, git, type Json, type Pull, type Repository } from "./world.ts";

const AT = "2027-01-01T00:00:00Z";
const STATES: Json = { APPROVE: "APPROVED", REQUEST_CHANGES: "CHANGES_REQUESTED", COMMENT: "COMMENTED" };
const STATUSES: Json = { A: "added", D: "removed", M: "modified", R: "renamed" };

const invalid = (message: string) =>
  fail(422, "Validation Failed", [{ resource: "PullRequest", code: "custom", message }]);
const unprocessable = (reason: string) => fail(422, "Unprocessable Entity", [reason]);

export function addPull(repository: Repository, login: string, fields: Json) {
  const number = repository.pulls.length + 1;
  const pull: Pull = { number, login, state: "open", fields, comments: [], reviews: [], lineComments: [] };
  repository.pulls.push(pull);
  return pull;
}

function pullOf({ repository, given }: Call) {
  return repository.pulls[Number(given.pull_number ?? given.issue_number) - 1] ?? fail(404, "Not Found");
}

const urlOf = ({ world, repository }: Call, { number }: Pull) => `${world.url}/${fullName(repository)}/pull/${number}`;

function viewOf(call: Call, pull: Pull, branches = branchesOf(call.repository)) {
  const { title, body, draft = false, head, base, merged_at = null } = pull.fields;
  return {
    ...{ number: pull.number, state: pull.state, title, body: body || null, draft, merged_at, updated_at: AT },
    user: { login: pull.login },
    html_url: urlOf(call, pull),
    head: { ref: head, sha: branches[head] },
    base: { ref: base, sha: branches[base] },
  };
}

function filesOf(repository: Repository, base: string, head: string) {
  const diff = (...options: string[]) => git(repository, ["diff", "-M", ...options, `${base}...${head}`]);
  const patches = diff()
    .split(/^diff --git .*\n/m)
    .slice(1);
  return patches.length === 0
    ? []
    : diff("--name-status")
        .split("\n")
        .map((line, index) => {
          const [status = "", ...paths] = line.split("\t");
          const patch = /^@@.*/ms.exec(patches[index] ?? "")?.[0].replace(/\n$/, "");
          return {
            filename: paths.at(-1),
            previous_filename: paths.at(-2),
            status: STATUSES[status.charAt(0)],
            additions: patch?.match(/^\+/gm)?.length ?? 0,
            deletions: patch?.match(/^-/gm)?.length ?? 0,
            patch,
          };
        });
}

function isInDiff(patch = "", { line, start_line = line, side }: Json) {
  const hunks = patch.matchAll(side === "LEFT" ? /^@@ -(\d+)(?:,(\d+))?/gm : /^@@ \S+ \+(\d+)(?:,(\d+))?/gm);
  return hunks.some(([, first, count = 1]) => start_line >= Number(first) && line < Number(first) + Number(count));
}

function written(call: Call, pull: Pull, body = "") {
  if (body.length > 65_536) unprocessable("Body is too long (maximum is 65536 characters)");
  const id = call.world.newId();
  return { id, body, user: { login: call.token.login }, html_url: `${urlOf(call, pull)}#${id}`, created_at: AT };
}

const reviewsOf = (call: Call) =>
  pullOf(call).reviews.filter(({ state, user }) => state !== "PENDING" || user.login === call.token.login);

function draftOf(call: Call, otherwise: string) {
  const review = reviewsOf(call).find(({ id }) => id === Number(call.given.review_id)) ?? fail(404, "Not Found");
  return review.state === "PENDING" ? review : unprocessable(otherwise);
}

function submitted(call: Call) {
  const { event } = call.given;
  if (event !== "COMMENT" && pullOf(call).login === call.token.login)
    unprocessable(`Can not ${event === "APPROVE" ? "approve" : "request changes on"} your own pull request`);
  return { state: STATES[event], submitted_at: AT };
}

function createReview(call: Call) {
  const { repository, given } = call;
  const pull = pullOf(call);
  const { base, head } = pull.fields;
  const { commit_id = branchesOf(repository)[head], comments = [] } = given;
  if (reviewsOf(call).some(({ state }) => state === "PENDING"))
    unprocessable("User can only have one pending review per pull request");
  if (!git(repository, ["rev-list", `${base}..${head}`]).includes(commit_id))
    unprocessable("The commitOID is not part of the pull request");
  const files = comments.length > 0 ? filesOf(repository, base, commit_id) : [];
  for (const comment of comments) {
    const file = files.find(({ filename }) => filename === comment.path) ?? unprocessable("Path could not be resolved");
    if (!isInDiff(file.patch, comment) || comment.start_line === comment.line)
      unprocessable("Line could not be resolved");
  }
  const review = {
    ...written(call, pull, given.body),
    commit_id,
    ...(given.event ? submitted(call) : { state: "PENDING" }),
  };
  pull.reviews.push(review);
  for (const { path, body, line, start_line = null, side = "RIGHT" } of comments) {
    pull.lineComments.push({
      ...written(call, pull, body),
      ...{ pull_request_review_id: review.id, path, side, subject_type: "line", original_commit_id: commit_id },
      ...{ original_line: line, original_start_line: start_line },
    });
  }
  return review;
}

function createPull(call: Call) {
  const { repository, given, token } = call;
  const branches = branchesOf(repository);
  if (repository.isPrivate && !allows(token, "contents", "read")) invalid("not all refs are readable");
  for (const field of ["base", "head"])
    if (!branches[given[field]]) fail(422, "Validation Failed", [{ resource: "PullRequest", field, code: "invalid" }]);
  const { base, head } = given;
  if (repository.pulls.some(({ state, fields }) => state === "open" && fields.head === head && fields.base === base))
    invalid(`A pull request already exists for ${repository.owner}:${head}.`);
  if (!git(repository, ["rev-list", `${base}..${head}`])) invalid(`No commits between ${base} and ${head}`);
  return viewOf(call, addPull(repository, token.login, given));
}

const reads = (serve: (call: Call) => unknown) => ({ needs: ["pull_requests", "read"] as [string, "read"], serve });
const writes = (serve: (call: Call) => unknown, status = 200) => ({
  needs: ["pull_requests", "write"] as [string, "write"],
  serve,
  status,
});

export const PULL_ROUTES: Routes = {
  "POST /repos/{owner}/{repo}/pulls": writes(createPull, 201),
  "GET /repos/{owner}/{repo}/pulls": reads((call) => {
    const { repository, given } = call;
    const { state: wanted = "open", head } = given;
    const branches = branchesOf(repository);
    const pulls = repository.pulls
      .filter(({ state }) => wanted === "all" || state === wanted)
      .filter(({ fields }) => !head?.includes(":") || head === `${repository.owner}:${fields.head}`);
    return call.paged(pulls.toReversed()).map((pull) => viewOf(call, pull, branches));
  }),
  "GET /repos/{owner}/{repo}/pulls/{pull_number}": reads((call) => viewOf(call, pullOf(call))),
  "GET /repos/{owner}/{repo}/pulls/{pull_number}/files": reads((call) => {
    const { base, head } = pullOf(call).fields;
    return call.paged(filesOf(call.repository, base, head));
  }),
  "GET /repos/{owner}/{repo}/issues/{issue_number}/comments": reads((call) => call.paged(pullOf(call).comments)),
  "POST /repos/{owner}/{repo}/issues/{issue_number}/comments": writes((call) => {
    const comment = written(call, pullOf(call), call.given.body);
    pullOf(call).comments.push(comment);
    return comment;
  }, 201),
  "GET /repos/{owner}/{repo}/pulls/{pull_number}/reviews": reads((call) => call.paged(reviewsOf(call))),
  "GET /repos/{owner}/{repo}/pulls/{pull_number}/comments": reads((call) => {
    const shown = pullOf(call).reviews.flatMap(({ id, state }) => (state === "PENDING" ? [] : id));
    return call.paged(pullOf(call).lineComments.filter((comment) => shown.includes(comment.pull_request_review_id)));
  }),
  "POST /repos/{owner}/{repo}/pulls/{pull_number}/reviews": writes(createReview),
  "POST /repos/{owner}/{repo}/pulls/{pull_number}/reviews/{review_id}/events": writes((call) => {
    const draft = draftOf(call, "Could not comment for pull request review.");
    return Object.assign(draft, submitted(call), { body: call.given.body ?? draft.body });
  }),
  "DELETE /repos/{owner}/{repo}/pulls/{pull_number}/reviews/{review_id}": writes((call) => {
    const draft = draftOf(call, "Can not delete a non-pending pull request review");
    const pull = pullOf(call);
    pull.reviews = pull.reviews.filter((review) => review !== draft);
    return draft;
  }),
};
