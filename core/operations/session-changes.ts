// What a session has changed in the project's files, and bringing that into main.
import { z } from "zod";
import { PullRequest, pullRequests } from "./code-hosts.ts";
import { contract, paged, pageOf } from "./contract.ts";
import { FileDifference } from "./history.ts";
import { ExpectedHead, MergeOutcome, merges } from "./merges.ts";
import { inSession, SESSION_PATH } from "./sessions.ts";

const expectedSha = ExpectedHead.describe("The checkpoint that the session must be at, as its diff gave it");

export const sessionChanges = {
  diff: contract({
    summary: "List the files that a session has changed since it left main, or that one turn has. A page may be short",
    method: "GET",
    path: `${SESSION_PATH}/diff`,
    permission: "own_sessions:read",
    input: z.strictObject({ ...inSession, turnId: z.string().max(300).optional(), ...paged }),
    output: pageOf(FileDifference).extend({ sha: z.string().nullable().describe("The checkpoint that it shows") }),
  }),
  merge: contract({
    summary: "Merge a session's last checkpoint into main. It deploys nothing, and a conflict changes nothing",
    method: "POST",
    path: `${SESSION_PATH}/merge`,
    permission: "own_sessions:read",
    input: merges.create.input.omit({ from: true, into: true }).extend({
      ...inSession,
      expectedSha,
    }),
    output: MergeOutcome,
  }),
  openPullRequest: contract({
    summary: "Push a session's branch to the remote, and give its pull request, opening it if need be",
    method: "POST",
    path: `${SESSION_PATH}/pull-request`,
    permission: "own_sessions:read",
    input: pullRequests.open.input
      .omit({ ref: true, name: true })
      .partial({ title: true })
      .extend({ ...inSession, expectedSha }),
    output: PullRequest,
  }),
};
