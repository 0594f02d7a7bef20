import type { ReactNode } from "react";
import { paths } from "../../core/console-paths.ts";
import { useAccess } from "../../sdk/react/access.ts";
import { useProjectId } from "../../sdk/react/context.ts";
import { Link, LinkButton, Loaded, Note, Section, Status, Table, Time } from "../../sdk/react/kit/index.ts";
import { useOperation, useRefresh } from "../../sdk/react/operations.ts";
import { formatTook, SOURCES } from "../../sdk/react/runs/words.ts";
import { useStream } from "../../sdk/react/stream.ts";
import { useThrottled } from "../../sdk/react/throttle.ts";

export function RecentRuns({ titleOf }: { titleOf(workflowName: string): string }): ReactNode {
  const projectId = useProjectId();
  const seesAll = useAccess().can("runs:read");
  const runs = useOperation("runs.list", { limit: 8 });
  const refresh = useRefresh();
  const reload = useThrottled(() => refresh("runs.list"), 1000);
  useStream(seesAll ? "events.ofProject" : "events.ofOwnRuns", {}, { onOpen: reload, onEvent: reload });
  return (
    <Section
      title={seesAll ? "Recent runs" : "Your runs"}
      actions={
        <LinkButton isSmall to={paths.runs(projectId)}>
          All runs
        </LinkButton>
      }
    >
      <Loaded query={runs}>
        {({ items }) =>
          items.length === 0 ? (
            <Note tone="accent">Nothing has run yet. Choose a workflow above, and press Run.</Note>
          ) : (
            <Table
              label="Recent runs"
              rows={items}
              keyOf={({ id }) => id}
              columns={[
                {
                  title: "Workflow",
                  cell: ({ id, workflowName }) => (
                    <Link className="fw-row-link" to={paths.run(projectId, id)}>
                      {titleOf(workflowName)}
                    </Link>
                  ),
                },
                { title: "Status", cell: ({ status }) => <Status status={status} /> },
                {
                  title: "Started by",
                  isSecondary: true,
                  cell: ({ source }) => SOURCES[source],
                },
                {
                  title: "Took",
                  isRight: true,
                  isSecondary: true,
                  cell: (run) => formatTook(run),
                },
                { title: "Started", isRight: true, cell: ({ createdAt }) => <Time at={createdAt} /> },
              ]}
            />
          )
        }
      </Loaded>
    </Section>
  );
}
