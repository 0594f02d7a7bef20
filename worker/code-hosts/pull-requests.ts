import { refuse } from "../../core/errors.ts";
import type { CodeHostAction } from "../../core/operations/code-hosts.ts";
import type { Handlers, ProjectContext } from "../operations/handler.ts";
import { type Reached, reachHost } from "./reach.ts";

interface InRepository {
  projectId: string;
  connection?: string;
  repository?: string;
}

async function reachRepository(
  context: ProjectContext,
  action: CodeHostAction,
  input: InRepository,
): Promise<Reached & { repository: string }> {
  const { connection = "github", repository = refuse("invalid_request", "Name the repository.") } = input;
  return { ...(await reachHost(context, action, { ...input, connection, repository })), repository };
}

export const pullRequestHandlers: Handlers<"pullRequests"> = {
  list: async (input, context) => {
    const { host, repository } = await reachRepository(context, "pullRequests.list", input);
    return host.pullRequests(repository, input.state, input);
  },

  get: async (input, context) => {
    const { host, repository } = await reachRepository(context, "pullRequests.get", input);
    return host.pullRequest({ repository, number: input.number });
  },

  files: async (input, context) => {
    const { host, repository } = await reachRepository(context, "pullRequests.files", input);
    return host.files({ repository, number: input.number }, input);
  },

  comments: async (input, context) => {
    const { host, repository } = await reachRepository(context, "pullRequests.comments", input);
    return host.comments({ repository, number: input.number }, input);
  },

  comment: async (input, context) => {
    const { number, body, idempotencyKey } = input;
    const { host, repository, markOf } = await reachRepository(context, "pullRequests.comment", input);
    return host.comment({ repository, number }, body, idempotencyKey && (await markOf(number, idempotencyKey)));
  },

  reviews: async (input, context) => {
    const { host, repository } = await reachRepository(context, "pullRequests.reviews", input);
    return host.reviews({ repository, number: input.number }, input);
  },

  review: async (input, context) => {
    const { number, idempotencyKey, commitSha, verdict, body, comments } = input;
    if (verdict !== "approve" && body.trim() === "" && comments.length === 0)
      refuse("invalid_request", "A review that does not approve needs a body or comments.");
    const { host, repository, markOf } = await reachRepository(context, "pullRequests.review", input);
    const review = { commitSha, verdict, body, comments };
    return host.review({ repository, number }, review, await markOf(number, idempotencyKey));
  },
};
