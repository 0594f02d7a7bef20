// Foldwork's own tools. Each calls operations as the turn's sender, so offering one only spares a refusal.
import type { Need } from "../../../core/access/need.ts";
import { holds } from "../../access/authorize.ts";
import { askUser } from "./ask.ts";
import { deleteDocument, listDocuments, readDocument, searchDocuments, writeDocument } from "./documents.ts";
import { checkDraft, testWorkflow } from "./drafts.ts";
import { openPullRequest, publish } from "./publishing.ts";
import { getRun, listRuns, listWorkflows, runWorkflow } from "./runs.ts";
import type { AgentContext, AgentTool } from "./tool.ts";

export function ownTools({ principal, admission: { agent, workspace } }: AgentContext): AgentTool[] {
  const has = (need: Need): boolean => holds(need, principal);
  const mayLeave = agent.sandboxing !== "contained";
  const mayBuild = workspace.reach !== "empty" && has("program:write");
  const offers: [boolean, ...AgentTool[]][] = [
    [true, askUser],
    [mayBuild, checkDraft],
    [mayBuild && !principal.run, testWorkflow],
    [mayBuild && mayLeave && has("program:publish"), publish],
    [mayBuild && mayLeave && workspace.reach === "shared", openPullRequest],
    [has("program:read") || (has("workflow") && has("project")), listWorkflows],
    [has("workflow") && mayLeave, runWorkflow],
    [has("runs:read") || (has("own_runs:read") && (mayBuild || has("workflow"))), listRuns, getRun],
    [has("documents:read"), listDocuments, readDocument, searchDocuments],
    [has("documents:write") && mayLeave, writeDocument, deleteDocument],
  ];
  return offers.flatMap(([isOffered, ...tools]) => (isOffered ? tools : []));
}
