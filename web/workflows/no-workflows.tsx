import { Workflow } from "lucide-react";
import type { ReactNode } from "react";
import { paths } from "../../core/console-paths.ts";
import { useAccess } from "../../sdk/react/access.ts";
import { useProjectId } from "../../sdk/react/context.ts";
import { Empty, LinkButton } from "../../sdk/react/kit/index.ts";

export function NoWorkflows(): ReactNode {
  const projectId = useProjectId();
  const canWrite = useAccess().can("program:write");
  const ways = canWrite && (
    <>
      <LinkButton tone="primary" to={paths.project(projectId, "chat")}>
        Ask an agent
      </LinkButton>
      <LinkButton to={paths.project(projectId, "files")}>Open the files</LinkButton>
    </>
  );
  return (
    <Empty icon={Workflow} title="No workflows are live" action={ways}>
      {canWrite
        ? "Describe one to an agent, or write it under .work/workflows, and then deploy."
        : "None is shared with you. Ask an owner for a role that lists one."}
    </Empty>
  );
}
