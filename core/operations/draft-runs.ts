import { z } from "zod";
import { WorkflowManifest } from "../manifest.ts";
import { contract, inProject, PROJECT_PATH } from "./contract.ts";
import { RunView, runs } from "./runs.ts";

export const draftRuns = {
  build: contract({
    summary: "Check and build your draft, and list its workflows. Nothing is deployed",
    method: "POST",
    path: `${PROJECT_PATH}/draft/builds`,
    permission: "program:write",
    input: z.strictObject(inProject),
    output: z.object({ commitSha: z.string(), workflows: z.array(WorkflowManifest) }),
  }),
  start: contract({
    summary: "Build your draft and test one of its workflows, in a sandbox of your own with no secrets",
    method: "POST",
    path: `${PROJECT_PATH}/draft/runs`,
    permission: "program:write",
    input: runs.start.input.omit({ correlationKey: true, onConflict: true }),
    output: RunView,
  }),
};
