import "./files.css";
import { FileCode, GitCompare } from "lucide-react";
import type { ReactNode } from "react";
import { paths } from "../../core/console-paths.ts";
import { useAccess } from "../../sdk/react/access.ts";
import { useProjectId } from "../../sdk/react/context.ts";
import {
  Badge,
  counted,
  Empty,
  Link,
  LinkButton,
  Loaded,
  Note,
  TextField,
  textOf,
  useNavigate,
} from "../../sdk/react/kit/index.ts";
import { useOperation } from "../../sdk/react/operations.ts";
import { refName } from "../history/places.ts";
import { useSearchFields, useSectionSegments } from "../shell/location.ts";
import { NotFound, Page } from "../shell/page.tsx";
import { Changes } from "./changes.tsx";
import { NewMenu } from "./dialogs.tsx";
import { UnsavedElsewhere } from "./editing.tsx";
import { WORKFLOWS_FOLDER } from "./example.ts";
import { PathView } from "./path-view.tsx";
import { DRAFT, folderOf, foldersOf, nameOf } from "./reading.ts";
import { Matches } from "./search.tsx";
import { TestRun } from "./test-run.tsx";
import { Tree } from "./tree.tsx";

function SearchBox({ query, at }: { query: string | undefined; at: string | undefined }): ReactNode {
  const projectId = useProjectId();
  const navigate = useNavigate();
  return (
    <form
      onSubmit={(event) => {
        event.preventDefault();
        navigate(paths.fileSearch(projectId, textOf(new FormData(event.currentTarget), "query"), at));
      }}
    >
      <TextField
        key={query}
        name="query"
        type="search"
        label="Search in files"
        isLabelHidden
        placeholder="Search in files"
        maxLength={1000}
        defaultValue={query}
      />
    </form>
  );
}

function Browser(): ReactNode {
  const projectId = useProjectId();
  const path = useSectionSegments().join("/");
  const { ref, line, search } = useSearchFields();
  const at = ref && ref !== DRAFT ? ref : undefined;
  const canWrite = useAccess().can("program:write") && !at;
  const status = useOperation("drafts.get", at ? null : {});
  const draft = status.data;
  const hasFiles = Boolean(at ?? draft?.sha ?? draft?.mainSha);
  const isFolder =
    useOperation("history.find", canWrite && path ? { ref: DRAFT, path } : null).data?.item?.type === "folder";
  const changeCount = draft?.changes.length ?? 0;

  const actions = at ? (
    <LinkButton to={paths.file(projectId, path)}>See it as it is now</LinkButton>
  ) : (
    canWrite && (
      <>
        <NewMenu folder={isFolder ? path : folderOf(path)} />
        {changeCount > 0 && path.startsWith(`${WORKFLOWS_FOLDER}/`) && <TestRun path={path} />}
        <LinkButton tone={changeCount > 0 ? "primary" : undefined} icon={GitCompare} to={paths.draftChanges(projectId)}>
          {changeCount > 0 ? `Review ${counted(changeCount, "change")}` : "Changes"}
        </LinkButton>
      </>
    )
  );
  const start = (
    <Empty icon={FileCode} title={hasFiles ? "Choose a file" : "No files yet"}>
      {canWrite
        ? "Press New to begin a workflow or add a file. What you change is saved in a draft that only you see, until you publish it."
        : hasFiles
          ? "Open one in the list, or search their text."
          : "Someone who may edit this project has to add the first."}
    </Empty>
  );
  const folders = path || search ? ["", ...foldersOf(path)] : [];
  return (
    <Page
      title={nameOf(path) || (search ? "Search" : "Files")}
      crumbs={folders.map((one) => ({ title: nameOf(one) || "Files", to: paths.file(projectId, one, { ref: at }) }))}
      marker={at && <Badge>At {refName(at)}</Badge>}
      actions={actions}
      layout="full"
    >
      <UnsavedElsewhere shown={at ? undefined : path} />
      <div className="files" data-shows={path ? "file" : search ? "search" : hasFiles ? "tree" : "file"}>
        {hasFiles && (
          <aside className="files-side">
            <SearchBox query={search} at={at} />
            <Tree key={at} at={at} current={path} changes={draft?.changes} />
            {draft?.isBehind && (
              <Note tone="accent">
                Main has changed since your draft began. <Link to={paths.draftChanges(projectId)}>Catch up</Link>
              </Note>
            )}
          </aside>
        )}
        <div className="files-main">
          {path ? (
            <PathView key={`${at}:${path}`} path={path} at={at} line={Number(line) || undefined} />
          ) : search && hasFiles ? (
            <Matches query={search} at={at} />
          ) : at ? (
            start
          ) : (
            <Loaded query={status}>{() => start}</Loaded>
          )}
        </div>
      </div>
    </Page>
  );
}

export default function Files(): ReactNode {
  const { can } = useAccess();
  const isReviewing = useSearchFields().view === "changes" && can("program:write");
  if (!can("program:read")) return <NotFound>Your roles do not let you see this project's files.</NotFound>;
  return isReviewing ? <Changes /> : <Browser />;
}
