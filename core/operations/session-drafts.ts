// Trying a session's last checkpoint, with nothing deployed.
import { z } from "zod";
import { WorkflowManifest } from "../manifest.ts";
import { contract } from "./contract.ts";
import { draftRuns } from "./draft-runs.ts";
import { EnablementPreview } from "./enablements.ts";
import { RunView } from "./runs.ts";
import { sessionChanges } from "./session-changes.ts";
import { inSession, SESSION_PATH } from "./sessions.ts";

const ofCheckpoint = { ...inSession, expectedSha: sessionChanges.merge.input.shape.expectedSha };

export const sessionDrafts = {
  build: contract({
    summary: "Check and build a session's last checkpoint, in a sandbox with no secrets. It also needs program:write",
    method: "POST",
    path: `${SESSION_PATH}/draft/builds`,
    permission: "own_sessions:read",
    input: z.strictObject(ofCheckpoint),
    output: z.object({
      commitSha: z.string(),
      workflows: z.array(WorkflowManifest.extend({ enabling: EnablementPreview.describe("What that would agree to") })),
    }),
  }),
  start: contract({
    summary: "Build a session's last checkpoint and test one of its workflows. It also needs program:write",
    method: "POST",
    path: `${SESSION_PATH}/draft/runs`,
    permission: "own_sessions:read",
    input: draftRuns.start.input.extend({
      ...ofCheckpoint,
      withEffects: z
        .boolean()
        .default(false)
        .describe("Lets it reach the internet, use connections and write documents, all for real"),
    }),
    output: RunView,
  }),
};
