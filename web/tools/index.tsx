import "./tools.css";
import type { ReactNode } from "react";
import { paths } from "../../core/console-paths.ts";
import type { ToolView } from "../../core/operations/triggers.ts";
import { useAccess } from "../../sdk/react/access.ts";
import { useProjectId } from "../../sdk/react/context.ts";
import { Badge, humanize, LinkButton, Loaded, LoadMore, Note, Section, Table } from "../../sdk/react/kit/index.ts";
import { useCall, useList, useOperation } from "../../sdk/react/operations.ts";
import { Page } from "../shell/page.tsx";
import { RunButton } from "../workflows/run-button.tsx";
import { Connect, ConnectedClients } from "./connect.tsx";
import { Usage } from "./usage.tsx";

const titleOfTool = ({ name, title }: ToolView): string => title ?? humanize(name);

function Try({ tool }: { tool: ToolView }): ReactNode {
  const call = useCall();
  const title = `Try ${titleOfTool(tool)}`;
  return (
    <RunButton
      button={{ isSmall: true, children: "Try", label: title }}
      title={title}
      workflow={{ name: tool.workflowName, inputSchema: tool.inputSchema }}
      start={({ input, idempotencyKey }) => call("tools.call", { name: tool.name, arguments: input, idempotencyKey })}
    >
      {!tool.readOnly && <Note tone="warning">This is a real call, and what it changes stays changed.</Note>}
    </RunButton>
  );
}

function ToolList(): ReactNode {
  const projectId = useProjectId();
  const list = useList("tools.list", {});
  const empty = useAccess().can("automations:write") ? (
    <Note
      action={
        <LinkButton isSmall to={paths.project(projectId, "workflows")}>
          See the workflows
        </LinkButton>
      }
    >
      There are none yet. Give a workflow a tool trigger, and enable it.
    </Note>
  ) : (
    <Note>None is shared with you. Ask an owner for a role that lists one.</Note>
  );
  return (
    <Section
      title="Your tools"
      description="Your assistant also gets tools for the documents and agents that you may use."
    >
      <Loaded query={list} empty={empty}>
        {(tools) => (
          <Table
            label="Your tools"
            rows={tools}
            keyOf={({ name }) => name}
            columns={[
              {
                title: "Tool",
                cell: (tool) => (
                  <div className="tool-name">
                    <div className="fw-row">
                      <strong>{titleOfTool(tool)}</strong>
                      <code className="fw-muted">{tool.name}</code>
                      <Badge tone={tool.readOnly ? "neutral" : "warning"}>
                        {tool.readOnly ? "Only reads" : "Makes changes"}
                      </Badge>
                    </div>
                    <p className="fw-muted">{tool.description}</p>
                  </div>
                ),
              },
              { title: "Try", isRight: true, isTitleHidden: true, cell: (tool) => <Try tool={tool} /> },
            ]}
          />
        )}
      </Loaded>
      <LoadMore list={list} />
    </Section>
  );
}

export default function Tools(): ReactNode {
  return (
    <Page title="Tools" layout="narrow">
      <Loaded query={useOperation("projects.get", {})}>
        {({ name, mcpUrl }) => <Connect {...{ name, mcpUrl }} />}
      </Loaded>
      <ToolList />
      <ConnectedClients />
      <Usage />
    </Page>
  );
}
