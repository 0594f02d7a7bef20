import { FilePlus, FileText, Link2, Search, Upload } from "lucide-react";
import type { ReactNode } from "react";
import { paths } from "../../core/console-paths.ts";
import { Refusal } from "../../core/errors.ts";
import { formatBytes } from "../../core/limits.ts";
import type { DocumentMatch, DocumentView } from "../../core/operations/documents.ts";
import { useAccess } from "../../sdk/react/access.ts";
import { useProjectId } from "../../sdk/react/context.ts";
import {
  Checkbox,
  DialogButton,
  Empty,
  Link,
  LinkButton,
  Loaded,
  LoadMore,
  Segmented,
  Table,
  TextField,
  Time,
  textOf,
  useNavigate,
} from "../../sdk/react/kit/index.ts";
import { useCall, useList } from "../../sdk/react/operations.ts";
import { Who } from "../../sdk/react/who.tsx";
import { setSearch, useSearchFields } from "../shell/location.ts";
import { Page } from "../shell/page.tsx";
import { STORE, writablePlaces } from "./access.ts";

const isTaken = (error: unknown): boolean => error instanceof Refusal && error.code === "version_moved";

function AddButtons({ place }: { place: string }): ReactNode {
  const call = useCall();
  const navigate = useNavigate();
  const projectId = useProjectId();

  async function create(fields: FormData): Promise<void> {
    const path = textOf(fields, "path").trim();
    await call("documents.write", { path, text: "", ifVersion: 0 }).catch((error) => {
      throw isTaken(error) ? new Error(`There is a document ${path} already.`) : error;
    });
    navigate(`${paths.document(projectId, path)}?edit=yes`);
  }

  async function upload(fields: FormData): Promise<void> {
    const folder = textOf(fields, "folder").trim().replace(/\/?$/, "/");
    const taken: string[] = [];
    for (const file of fields.getAll("files") as File[]) {
      const ifVersion = fields.has("replaces") ? undefined : 0;
      await call("documents.upload", {
        path: folder + file.name,
        body: file,
        contentType: file.type || undefined,
        ifVersion,
      }).catch((error) => (isTaken(error) ? taken.push(file.name) : Promise.reject(error)));
    }
    if (taken.length > 0) throw new Error(`These are there already, and were left as they are: ${taken.join(", ")}.`);
  }

  return (
    <>
      <DialogButton
        button={{ icon: Upload, children: "Upload" }}
        title="Upload documents"
        submitLabel="Upload"
        onSubmit={upload}
      >
        <TextField name="files" type="file" label="Files" multiple required />
        <TextField
          name="folder"
          label="Into the folder"
          className="fw-mono"
          defaultValue={place.replace(/[^/]*$/, "")}
          required
        />
        <Checkbox name="replaces" label="Add a version to those that are there already" />
      </DialogButton>
      <DialogButton
        button={{ icon: FilePlus, tone: "primary", children: "New" }}
        title="New document"
        submitLabel="Create"
        onSubmit={create}
      >
        <TextField
          name="path"
          label="Path"
          className="fw-mono"
          defaultValue={place.endsWith("/") ? `${place}notes.md` : place}
          required
        />
      </DialogButton>
    </>
  );
}

function DocumentTable({ rows }: { rows: (DocumentView | DocumentMatch)[] }): ReactNode {
  const projectId = useProjectId();
  const nameOf = (document: DocumentView | DocumentMatch): ReactNode => (
    <>
      <Link className="fw-row-link" to={paths.document(projectId, document.path)}>
        <span className="fw-muted">{document.path.replace(/[^/]*$/, "")}</span>
        {document.path.replace(/.*\//s, "")}
      </Link>
      {"snippet" in document && <div className="fw-muted">{document.snippet}</div>}
    </>
  );
  return (
    <Table
      label="Documents"
      rows={rows}
      keyOf={({ path }) => path}
      columns={[
        { title: "Path", cell: nameOf },
        { title: "By", isSecondary: true, cell: ({ author }) => author && <Who id={author.id} /> },
        { title: "Size", isRight: true, isSecondary: true, cell: ({ size }) => formatBytes(size) },
        { title: "Changed", isRight: true, cell: ({ writtenAt }) => (writtenAt ? <Time at={writtenAt} /> : "In git") },
      ]}
    />
  );
}

export function DocumentList(): ReactNode {
  const projectId = useProjectId();
  const access = useAccess();
  // Those who can read the files have a section for them.
  const { search = "", scope = access.can("program:read") ? "stored" : "all", folder } = useSearchFields();
  const query = search.trim();
  const prefix = folder ?? (scope === "stored" ? STORE : undefined);
  const all = useList("documents.list", query ? null : { prefix });
  const found = useList("documents.search", query ? { query, prefix } : null, { keepsPrevious: true });
  const [place] = writablePlaces(access);
  const empty = query ? (
    <Empty icon={Search} title="Nothing holds all of those words">
      Try fewer words, or other ones.
    </Empty>
  ) : (
    <Empty icon={FileText} title="No documents yet">
      {place
        ? "Upload a file or write one. Workflows and agents can read them, and each change keeps a version."
        : "Those that are shared with you will show here."}
    </Empty>
  );
  const links = access.can("publications:read") && (
    <LinkButton icon={Link2} to={`${paths.project(projectId, "documents")}?view=links`}>
      Shared links
    </LinkButton>
  );
  return (
    <Page
      title="Documents"
      actions={
        <>
          {links}
          {place && <AddButtons place={place} />}
        </>
      }
    >
      <div className="fw-stack">
        <div className="fw-row">
          <form
            className="fw-grow"
            onSubmit={(event) => {
              event.preventDefault();
              setSearch({ search: textOf(new FormData(event.currentTarget), "search") });
            }}
          >
            <TextField
              name="search"
              type="search"
              label="Search"
              isLabelHidden
              placeholder="Search their text…"
              defaultValue={search}
              onChange={({ target }) => target.value || setSearch({ search: undefined })}
            />
          </form>
          {access.can("program:read") && (
            <Segmented
              label="Show"
              value={scope}
              options={[
                ["stored", "Stored"],
                ["all", "With the files"],
              ]}
              onChange={(scope) => setSearch({ scope, folder: undefined })}
            />
          )}
        </div>
        <Loaded<(DocumentView | DocumentMatch)[]> query={query ? found : all} empty={empty}>
          {(rows) => <DocumentTable rows={rows} />}
        </Loaded>
        <LoadMore list={query ? found : all} />
      </div>
    </Page>
  );
}
