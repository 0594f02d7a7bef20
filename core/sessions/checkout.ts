// A session whose files are a repository on a code host. What it keeps of a commit there is a snapshot: the same
// commit without its parents.
import { z } from "zod";
import { RepositoryName } from "../operations/code-hosts.ts";

export const UPSTREAM_PATH = "/upstream";

export const CheckoutRequest = z.strictObject({
  connection: z.string().min(1).max(500).describe("One with a gitUrl"),
  repo: RepositoryName,
  ref: z
    .string()
    .regex(/^[^\s\p{Cc}]{1,255}$/u, "must be a branch, a full ref or a commit's id")
    .optional()
    .describe("A branch, a commit's id, or a full ref such as \"refs/pull/7/head\". By default the host's HEAD"),
});
export type CheckoutRequest = z.infer<typeof CheckoutRequest>;

export const CheckedOut = z.object({
  ref: z.string(),
  sha: z.string().describe("The commit on the code host"),
  snapshotSha: z.string().describe("The checkpoint that holds its files"),
});
export type CheckedOut = z.infer<typeof CheckedOut>;

export const Checkout = CheckedOut.extend({ connection: z.string(), repo: z.string(), url: z.string() });
export type Checkout = z.infer<typeof Checkout>;

export function describeCheckout({ repo, ref, sha }: Checkout): string {
  return `# The repository

Your folder is not the project's. It began as ${repo} at ${ref}, which was the commit ${sha}, and it has none of that repository's history. To read the history or another branch, run \`git remote add upstream "$(git remote get-url origin)${UPSTREAM_PATH}"\` and fetch from upstream. You cannot push there.`;
}

export const describeMove = ({ ref, sha }: CheckedOut): string =>
  `This message is about ${ref}, which is the commit ${sha}. Your folder was given its files, in place of any other commit's.`;
