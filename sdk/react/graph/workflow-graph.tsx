import type { ReactNode } from "react";
import type { LogEntryView, RunView } from "../../../core/operations/runs.ts";
import { humanize, Loaded } from "../kit/index.ts";
import { useList } from "../operations.ts";

export interface WorkflowGraphProps {
  workflowName: string;
  /** A commit that has been deployed. By default the run's, or else the live one. */
  commitSha?: string;
  run?: RunView;
  /** The run's log, oldest first. */
  entries?: readonly LogEntryView[];
}

/** The live workflow's steps, in order. */
export function WorkflowGraph({ workflowName }: WorkflowGraphProps): ReactNode {
  return (
    <Loaded query={useList("workflows.list", {}, { loadsAll: true })}>
      {(workflows) => {
        const steps = workflows.find(({ name }) => name === workflowName)?.steps ?? [];
        return <p className="fw">{steps.map(({ displayName, kind }) => displayName ?? humanize(kind)).join(" → ")}</p>;
      }}
    </Loaded>
  );
}

export default WorkflowGraph;
