import { type ReactNode, useState } from "react";
import { paths } from "../../core/console-paths.ts";
import { Button, ErrorNote, LinkButton, Select, TextField, textOf, useNavigate } from "../../sdk/react/kit/index.ts";
import { useAction, useCall, useList } from "../../sdk/react/operations.ts";
import { Page } from "../shell/page.tsx";
import { fillProject, SourceFields } from "./sources.tsx";

export function NewProject(): ReactNode {
  const call = useCall();
  const navigate = useNavigate();
  const regions = useList("regions.list", {}, { loadsAll: true }).data ?? [];
  // Once it exists, trying again only fills it.
  const [createdId, setCreatedId] = useState<string>();
  const create = useAction(async (fields: FormData) => {
    const region = textOf(fields, "region") || undefined;
    const projectId = createdId ?? (await call("projects.create", { name: textOf(fields, "name"), region })).id;
    setCreatedId(projectId);
    await fillProject(call, projectId, fields);
    return projectId;
  });
  return (
    <Page title="New project" crumbs={[{ title: "Projects", to: paths.projects() }]} layout="narrow">
      <form
        className="fw-stack"
        onSubmit={(event) => {
          event.preventDefault();
          if (create.isPending) return;
          create.mutate(new FormData(event.currentTarget), {
            onSuccess: (projectId) => navigate(paths.project(projectId)),
          });
        }}
      >
        <TextField name="name" label="Name" required maxLength={200} disabled={createdId !== undefined} autoFocus />
        {regions.length > 1 && (
          <Select
            name="region"
            label="Region"
            hint="Its files, runs and documents are stored there."
            disabled={createdId !== undefined}
          >
            {regions.map(({ id }) => (
              <option key={id}>{id}</option>
            ))}
          </Select>
        )}
        <SourceFields offersNothing />
        <ErrorNote error={create.error} />
        <div className="fw-row">
          <Button type="submit" tone="primary" isBusy={create.isPending}>
            {create.isPending ? "Setting it up…" : createdId ? "Try again" : "Create project"}
          </Button>
          {createdId && create.isError && (
            <LinkButton to={paths.project(createdId)}>Open the project as it is</LinkButton>
          )}
        </div>
      </form>
    </Page>
  );
}
