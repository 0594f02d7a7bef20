import { FolderKanban } from "lucide-react";
import type { ReactNode } from "react";
import { paths } from "../../core/console-paths.ts";
import { Empty, Link, Loaded, LoadMore, Table } from "../../sdk/react/kit/index.ts";
import { useList } from "../../sdk/react/operations.ts";
import { Page } from "../shell/page.tsx";

export default function Projects(): ReactNode {
  const projects = useList("projects.list", {});
  const empty = (
    <Empty icon={FolderKanban} title="No projects yet">
      Ask an owner of your organization to add you to one.
    </Empty>
  );
  return (
    <Page title="Projects">
      <Loaded query={projects} empty={empty}>
        {(rows) => (
          <Table
            label="Projects"
            rows={rows}
            keyOf={({ id }) => id}
            columns={[
              {
                title: "Name",
                cell: ({ id, name }) => (
                  <Link className="fw-row-link" to={paths.project(id)}>
                    {name}
                  </Link>
                ),
              },
              { title: "Region", cell: ({ region }) => region },
            ]}
          />
        )}
      </Loaded>
      <LoadMore list={projects} />
    </Page>
  );
}
