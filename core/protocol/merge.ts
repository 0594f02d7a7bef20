// A merge by native git. The request is a MergeJob as one line of JSON, and then a pack of the trees and files that
// differ. The answer is a MergeReport as one line of JSON, and then a pack, without deltas, of what the merge made.
import { z } from "zod";

const ObjectId = z.hash("sha1");

export const MergeJob = z.object({
  /** The text of each. They stand in for the history: the two sides and their merge bases. */
  commits: z.array(z.string()),
  oursId: ObjectId,
  theirsId: ObjectId,
});
export type MergeJob = z.infer<typeof MergeJob>;

const Version = z.object({ mode: z.string().regex(/^\d{6}$/), id: ObjectId });

export const Conflict = z.object({
  /** A byte string. */
  path: z.string(),
  ours: Version.optional(),
  theirs: Version.optional(),
  /** Where git has put a file that has no room at `path`. */
  asides: z.array(z.string()),
});
export type Conflict = z.infer<typeof Conflict>;

export const MergeReport = z.object({
  /** After a conflict, its files hold git's markers. */
  treeId: ObjectId,
  /** null for a clean merge. It can be empty, where git cannot tell what a directory was renamed to. */
  conflicts: z.array(Conflict).nullable(),
});
export type MergeReport = z.infer<typeof MergeReport>;
