import "./documents.css";
import { Download, FileQuestion, Pencil, Trash2 } from "lucide-react";
import { lazy, type ReactNode, Suspense, useMemo } from "react";
import { paths } from "../../core/console-paths.ts";
import { formatBytes } from "../../core/limits.ts";
import type { DocumentView } from "../../core/operations/documents.ts";
import { useAccess } from "../../sdk/react/access.ts";
import { Code } from "../../sdk/react/content/code.tsx";
import { useProjectId } from "../../sdk/react/context.ts";
import {
  ActionButton,
  Button,
  Empty,
  Link,
  Loaded,
  Loading,
  LoadMore,
  Note,
  Segmented,
  Time,
} from "../../sdk/react/kit/index.ts";
import { useCall, useList } from "../../sdk/react/operations.ts";
import { Who } from "../../sdk/react/who.tsx";
import { hasPreview, Preview } from "../preview/preview.tsx";
import { RemoveButton } from "../settings/listing.tsx";
import { setSearch, useSearchFields } from "../shell/location.ts";
import { NotFound, Page } from "../shell/page.tsx";
import { mayWrite, STORE } from "./access.ts";
import { readBytes, SHOWN_MAX_BYTES, textIn, useBytes } from "./bytes.ts";
import { ShareButton } from "./sharing.tsx";

const Editing = lazy(() => import("./editing.tsx"));
const Changes = lazy(() => import("./changes.tsx"));

function Content({ shown, previous }: { shown: DocumentView; previous: DocumentView | undefined }): ReactNode {
  const call = useCall();
  const projectId = useProjectId();
  const { view = "" } = useSearchFields();
  const query = useBytes(shown);
  const { path, isDeleted, size, contentType } = shown;
  const text = useMemo(() => query.data && textIn(query.data), [query.data]);
  const unshown = (
    <Empty icon={FileQuestion} title="There is no preview">
      Download it to open it. It is {formatBytes(size)} of {contentType}.
    </Empty>
  );
  if (isDeleted)
    return (
      <Empty icon={Trash2} title="It was deleted">
        Choose an earlier version to read it or to restore it.
      </Empty>
    );
  if (size > SHOWN_MAX_BYTES) return unshown;
  const neighbours = {
    pageOf: (other: string) => paths.document(projectId, other),
    read: (other: string) => readBytes(call, other),
  };
  const views: [string, string][] = [["", "Content"]];
  if (text !== undefined && hasPreview(path)) views.push(["source", "Source"]);
  if (text !== undefined && previous) views.push(["changes", "Changes"]);

  function show(bytes: Uint8Array<ArrayBuffer>): ReactNode {
    if (text !== undefined && previous && view === "changes") return <Changes previous={previous} text={text} />;
    if (hasPreview(path) && (view !== "source" || text === undefined))
      return <Preview {...{ path, bytes, neighbours }} />;
    return text === undefined ? unshown : <Code text={text} language={path} firstLine={1} isWhole />;
  }

  return (
    <>
      {views.length > 1 && (
        <Segmented label="Show" options={views} value={view} onChange={(view) => setSearch({ view })} />
      )}
      <Loaded query={query}>{show}</Loaded>
    </>
  );
}

function Versions({ versions, shown }: { versions: DocumentView[]; shown: DocumentView }): ReactNode {
  const page = paths.document(useProjectId(), shown.path);
  return versions.map(({ version, isDeleted, author, writtenAt }, index) => (
    <Link
      key={version}
      to={index === 0 ? page : `${page}?version=${version}`}
      aria-current={version === shown.version ? "page" : undefined}
    >
      <strong>{isDeleted ? "Deleted" : `Version ${version}`}</strong>
      <span className="fw-muted fw-truncate">
        {author && <Who id={author.id} />}, {writtenAt && <Time at={writtenAt} />}
      </span>
    </Link>
  ));
}

export function DocumentPage({ path }: { path: string }): ReactNode {
  const call = useCall();
  const access = useAccess();
  const projectId = useProjectId();
  const { version, edit } = useSearchFields();
  const isStored = path.startsWith(STORE);
  const history = useList("documents.history", isStored ? { path } : null);
  const inGit = useList("documents.list", isStored ? null : { prefix: path, limit: 1 });
  const list = isStored ? history : inGit;
  const versions = list.data?.filter((one) => one.path === path) ?? [];
  const place = version ? versions.findIndex((one) => one.version === Number(version)) : 0;
  const [latest, shown] = [versions[0], versions[place] ?? versions[0]];
  const latestBytes = useBytes(shown === latest ? latest : undefined).data;
  const text = useMemo(() => latestBytes && textIn(latestBytes), [latestBytes]);
  const frame = { title: path, crumbs: [{ title: "Documents", to: paths.project(projectId, "documents") }] };
  if (!latest || !shown)
    return list.data ? (
      <NotFound />
    ) : (
      <Page {...frame}>
        <Loaded query={list}>{() => null}</Loaded>
      </Page>
    );

  const canWrite = mayWrite(access, path);
  if (edit && canWrite && text !== undefined) {
    return (
      <Page {...frame} layout="full">
        <Suspense fallback={<Loading />}>
          <Editing latest={latest} text={text} />
        </Suspense>
      </Page>
    );
  }

  const restore = async (): Promise<void> => {
    const body = await readBytes(call, path, shown.version);
    await call("documents.upload", { path, body, contentType: shown.contentType, ifVersion: latest.version });
    setSearch({ version: undefined });
  };
  const download = `/api${paths.document(projectId, path)}${isStored ? `?version=${shown.version}` : ""}`;
  const actions = !shown.isDeleted && (
    <>
      {canWrite && shown === latest && (
        <RemoveButton
          name="this document"
          onRemove={() => call("documents.delete", { path, ifVersion: latest.version })}
        >
          Its versions are kept, and you can restore one.
        </RemoveButton>
      )}
      <a
        className="fw-button fw-icon-only"
        data-tone="quiet"
        href={download}
        download={path.replace(/.*\//s, "")}
        aria-label="Download"
        title="Download"
      >
        <Download />
      </a>
      {access.can("publications:write") && shown === latest && <ShareButton path={path} />}
      {canWrite && text !== undefined && (
        <Button icon={Pencil} onClick={() => setSearch({ edit: "yes" }, { replace: false })}>
          Edit
        </Button>
      )}
    </>
  );
  const restoreButton = canWrite && !shown.isDeleted && (
    <ActionButton isSmall action={restore} done="It is the latest version again.">
      Restore it
    </ActionButton>
  );
  return (
    <Page {...frame} actions={actions}>
      <div className="document">
        <div className="fw-stack">
          {place === -1 && (
            <Note tone="warning">This is the latest version. Version {version} is not among those listed.</Note>
          )}
          {shown !== latest && (
            <Note action={restoreButton}>
              This is version {shown.version}. The latest is {latest.version}.
            </Note>
          )}
          <Suspense fallback={<Loading />}>
            <Content shown={shown} previous={versions[versions.indexOf(shown) + 1]} />
          </Suspense>
        </div>
        {isStored && (
          <nav aria-label="Versions">
            <Versions versions={versions} shown={shown} />
            <LoadMore list={history} />
          </nav>
        )}
      </div>
    </Page>
  );
}
