// The live workflows and their enablements, as far as the caller may see them.
import type { UseInfiniteQueryResult } from "@tanstack/react-query";
import { Fragment, type ReactNode } from "react";
import { paths } from "../../core/console-paths.ts";
import type { WorkflowView } from "../../core/operations/deployments.ts";
import type { EnablementView } from "../../core/operations/enablements.ts";
import { type Access, useAccess } from "../../sdk/react/access.ts";
import { useProjectId } from "../../sdk/react/context.ts";
import { Badge, humanize, Link } from "../../sdk/react/kit/index.ts";
import { useList } from "../../sdk/react/operations.ts";

export const useWorkflows = (): UseInfiniteQueryResult<WorkflowView[]> =>
  useList("workflows.list", {}, { loadsAll: true });

export const titleOf = ({ name, displayName }: Pick<WorkflowView, "name" | "displayName">): string =>
  displayName ?? humanize(name);

export const mayRun = ({ workflows = [] }: Access, name: string): boolean =>
  workflows === "*" || workflows.includes(name);

export function useTitleOf(): (name: string) => string {
  const workflows = useWorkflows().data;
  return (name) => titleOf(workflows?.find((one) => one.name === name) ?? { name });
}

/** One that is not live, or not shared with the caller, is only named. */
export function WorkflowLinks({ names }: { names: string[] }): ReactNode {
  const projectId = useProjectId();
  const workflows = useWorkflows().data;
  return [...new Set(names)].map((name, index) => {
    const workflow = workflows?.find((one) => one.name === name);
    return (
      <Fragment key={name}>
        {index > 0 && ", "}
        {workflow ? <Link to={paths.workflow(projectId, name)}>{titleOf(workflow)}</Link> : humanize(name)}
      </Fragment>
    );
  });
}

export interface Enablements {
  /** null if it is not enabled. Undefined while that is not known, and for a caller who may not know. */
  ofProject: EnablementView | null | undefined;
  own: EnablementView | null | undefined;
  ofOthers: EnablementView[];
}

export function useEnablements(name: string): Enablements {
  const { can, caller } = useAccess();
  const all = useList("enablements.list", can("automations:read") ? {} : null, { loadsAll: true });
  const own = useList("ownEnablements.list", {}, { loadsAll: true });
  const [ofAll, ofOwn] = [all, own].map(({ data, hasNextPage }) =>
    hasNextPage ? undefined : data?.filter(({ workflowName }) => workflowName === name),
  );
  return {
    ofProject: ofAll && (ofAll.find(({ memberId }) => !memberId) ?? null),
    own: ofOwn && (ofOwn[0] ?? null),
    ofOthers: ofAll?.filter(({ memberId }) => memberId && memberId !== caller?.id) ?? [],
  };
}

export function Standing({ workflow }: { workflow: WorkflowView }): ReactNode {
  const { ofProject, own } = useEnablements(workflow.name);
  if (ofProject?.status === "stale") return <Badge tone="warning">Needs review</Badge>;
  if (own?.status === "suspended") return <Badge tone="warning">Suspended for you</Badge>;
  if (ofProject) return <Badge tone="success">Enabled</Badge>;
  if (own) return <Badge tone="accent">Enabled for you</Badge>;
  return ofProject === null && workflow.triggerKinds.length > 0 && <Badge>Not enabled</Badge>;
}
