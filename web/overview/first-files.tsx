// A project with no commit: the ways to fill it, and an import while it lasts.
import { type ReactNode, useEffect } from "react";
import { paths } from "../../core/console-paths.ts";
import { formatBytes } from "../../core/limits.ts";
import type { ImportView } from "../../core/operations/remotes.ts";
import { useProjectId } from "../../sdk/react/context.ts";
import { Button, Copyable, ErrorNote, LinkButton, Note, Section, Status } from "../../sdk/react/kit/index.ts";
import { useAction, useCall, useOperation, useRefresh } from "../../sdk/react/operations.ts";
import { fillProject, SourceFields } from "../projects/sources.tsx";

/** The server holds the request until the import ends. */
const IMPORT_WAIT_MS = 20_000;

function Importing({ current }: { current: ImportView }): ReactNode {
  const { dataUpdatedAt } = useOperation("imports.get", { waitMs: IMPORT_WAIT_MS });
  const refresh = useRefresh();
  useEffect(() => {
    if (dataUpdatedAt > 0) void refresh();
  }, [dataUpdatedAt, refresh]);
  return (
    <Section title="Importing" description={current.url}>
      <div className="fw-card fw-row">
        <Status status="running" isIconOnly />
        {formatBytes(current.receivedBytes)} received, {formatBytes(current.checkedBytes)} checked. You can leave this
        page.
      </div>
    </Section>
  );
}

export function FirstFiles({ gitUrl, lastImport }: { gitUrl: string; lastImport: ImportView | undefined }): ReactNode {
  const call = useCall();
  const projectId = useProjectId();
  const fill = useAction((fields: FormData) => fillProject(call, projectId, fields));
  if (lastImport?.status === "receiving" || lastImport?.status === "checking")
    return <Importing current={lastImport} />;
  return (
    <>
      <Section title="This project is empty" description="Give it its first files.">
        {lastImport?.error && <Note tone="danger">The import failed. {lastImport.error.message}</Note>}
        <form
          className="fw-stack"
          onSubmit={(event) => {
            event.preventDefault();
            if (!fill.isPending) fill.mutate(new FormData(event.currentTarget));
          }}
        >
          <SourceFields offersNothing={false} />
          <ErrorNote error={fill.error} />
          <div className="fw-row">
            <Button type="submit" tone="primary" isBusy={fill.isPending}>
              Add the files
            </Button>
            <LinkButton to={paths.project(projectId, "files")}>Write one here</LinkButton>
            <LinkButton to={paths.project(projectId, "chat")}>Ask an agent</LinkButton>
          </div>
        </form>
      </Section>
      <Section title="Or send a folder from your computer" description="Run these in the folder.">
        <Copyable
          text={`foldwork login ${new URL(gitUrl).origin}\nfoldwork deploy --project ${projectId}`}
          label="Copy the commands"
        />
      </Section>
    </>
  );
}
