import { repositoryOfUrl } from "../../core/connections/github.ts";
import { refuse } from "../../core/errors.ts";
import { type CodeHostAction, RepositoryName } from "../../core/operations/code-hosts.ts";
import { admit } from "../access/authorize.ts";
import type { Handlers, ProjectContext } from "../operations/handler.ts";
import { getRemote, pushWorkBranch } from "../remotes/remotes.ts";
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
  let { connection, repository } = input;
  let remoteUrl: string | undefined;
  if (repository === undefined) {
    admit("program:read", context.principal, input.projectId);
    const remote = await getRemote(context);
    connection ??= remote.connection;
    remoteUrl = remote.url;
    repository =
      RepositoryName.safeParse(repositoryOfUrl(remoteUrl)).data ??
      refuse("wrong_state", `The project's remote, ${remoteUrl}, is no repository of GitHub's.`);
  }
  const asked = { ...input, connection: connection ?? "github", repository };
  return { ...(await reachHost(context, action, asked, { remoteUrl })), repository };
}

export const pullRequestHandlers: Handlers<"pullRequests"> = {
  open: async (input, context) => {
    const { title, body, isDraft, base = (await getRemote(context)).defaultBranch } = input;
    // Before the push, so that a call which the policy stops leaves no branch behind.
    const { host, repository } = await reachRepository(context, "pullRequests.open", input);
    const { branch, sha } = await pushWorkBranch(context, input);
    const pull = await host.openPullRequest(repository, { branch, base, title, body, isDraft });
    // GitHub learns of a push a moment after it has taken it.
    return { ...pull, head: { branch, commitSha: sha } };
  },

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
