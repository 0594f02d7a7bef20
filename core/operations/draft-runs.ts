import { contract, PROJECT_PATH } from "./contract.ts";
import { RunView, runs } from "./runs.ts";

export const draftRuns = {
  start: contract({
    summary: "Build your draft and test one of its workflows, in a sandbox of your own with no secrets",
    method: "POST",
    path: `${PROJECT_PATH}/draft/runs`,
    permission: "program:write",
    input: runs.start.input.omit({ correlationKey: true, onConflict: true }),
    output: RunView,
  }),
};
