// What is at a path: a folder's list, a file's text or preview, or why it cannot be shown.
import { useQuery, useQueryClient } from "@tanstack/react-query";
import { Download, File, FileQuestion, Folder, History } from "lucide-react";
import type { ReactNode } from "react";
import { paths } from "../../core/console-paths.ts";
import { formatBytes } from "../../core/limits.ts";
import type { Found, TreeItem } from "../../core/operations/history.ts";
import { useAccess } from "../../sdk/react/access.ts";
import { useProjectId } from "../../sdk/react/context.ts";
import { ActionButton, Empty, Link, LinkButton, Loaded, LoadMore, Table } from "../../sdk/react/kit/index.ts";
import { useCall, useList } from "../../sdk/react/operations.ts";
import { historyPath } from "../history/places.ts";
import { hasPreview } from "../preview/preview.tsx";
import { PathMenu } from "./dialogs.tsx";
import { Editing } from "./editing.tsx";
import { useEdits } from "./edits.ts";
import {
  DRAFT,
  download,
  isWithin,
  joined,
  PREVIEW_MAX_BYTES,
  readBytes,
  TEXT_MAX_BYTES,
  textOfBytes,
} from "./reading.ts";
import { FilePreview, TextView } from "./text-view.tsx";
import { foldersFirst } from "./tree.tsx";

interface Place {
  path: string;
  at: string | undefined;
}

interface Read extends Found {
  bytes?: Uint8Array<ArrayBuffer>;
  text: string | null;
}

function FolderList({ path, at, commitSha }: Place & { commitSha: string }): ReactNode {
  const projectId = useProjectId();
  const list = useList("history.tree", { ref: commitSha, path }, { isImmutable: true });
  const nameCell = ({ name, type }: TreeItem): ReactNode => (
    <Link className="fw-row-link fw-row" to={paths.file(projectId, joined(path, name), { ref: at })}>
      {type === "folder" ? <Folder /> : <File />}
      <span className="fw-grow">{name}</span>
    </Link>
  );
  return (
    <div className="files-scroll fw-stack">
      <Loaded query={list}>
        {(items) => (
          <Table
            label={`In ${path}`}
            rows={items.toSorted(foldersFirst)}
            keyOf={({ name }) => name}
            columns={[
              { title: "Name", cell: nameCell },
              { title: "Size", isRight: true, cell: ({ size }) => size !== undefined && formatBytes(size) },
            ]}
          />
        )}
      </Loaded>
      <LoadMore list={list} />
    </div>
  );
}

function whyNotOpened({ type, size = 0 }: TreeItem, bytes: Uint8Array | undefined): string {
  if (type === "submodule") return "It is a submodule, whose files are in another repository.";
  if (type === "link") return `It is a symbolic link to ${new TextDecoder().decode(bytes)}. Change it with git.`;
  const why =
    size > TEXT_MAX_BYTES
      ? `It is over ${formatBytes(TEXT_MAX_BYTES)}, which is the most that the editor opens.`
      : "It is not text in UTF-8, so editing it here could damage it.";
  return `${why} Download it, or upload another in its place.`;
}

function Shown({ path, at, line, read, readAtMs }: Place & { line?: number; read: Read; readAtMs: number }): ReactNode {
  const projectId = useProjectId();
  const call = useCall();
  const { can } = useAccess();
  const edits = useEdits();
  const { commitSha, item, bytes, text } = read;
  const canWrite = !at && can("program:write") && (can("roles:write") || !isWithin(path, ".work/roles"));
  const isTyped = canWrite && edits.unsaved(path).some(([one]) => one === path);
  const save = async (): Promise<void> => {
    if (!at) await edits.save(path);
    await download(call, path, at ?? DRAFT);
  };
  const tools = (
    <>
      <LinkButton tone="quiet" isSmall icon={History} to={historyPath(projectId, { ref: at, path })}>
        History
      </LinkButton>
      {item?.type === "file" && <ActionButton tone="quiet" isSmall icon={Download} label="Download" action={save} />}
      {item && canWrite && <PathMenu path={path} isFolder={item.type === "folder"} />}
    </>
  );
  if (isTyped || (canWrite && text !== null))
    return <Editing {...{ path, line, tools, readAtMs }} base={{ head: commitSha, text }} />;
  if (text !== null) return <TextView {...{ path, at, text, line, tools }} status="Read only" />;
  return (
    <>
      <div className="files-bar">
        <span className="fw-grow fw-muted">{item?.size !== undefined && formatBytes(item.size)}</span>
        {tools}
      </div>
      {!item || !commitSha ? (
        <Empty icon={FileQuestion} title="There is no such file">
          It may have been moved or deleted, which its history would show.
        </Empty>
      ) : item.type === "folder" ? (
        <FolderList {...{ path, at, commitSha }} />
      ) : bytes && item.type === "file" && hasPreview(path) ? (
        <FilePreview {...{ path, at, bytes }} />
      ) : (
        <Empty icon={File} title="This file cannot be opened here">
          {whyNotOpened(item, bytes)}
        </Empty>
      )}
    </>
  );
}

export function PathView({ path, at, line }: Place & { line?: number }): ReactNode {
  const call = useCall();
  const queries = useQueryClient();
  const queryKey = ["files.read", useProjectId(), "shown", at, path];
  const query = useQuery({
    queryKey,
    async queryFn(): Promise<Read> {
      const found = await call("history.find", { ref: at ?? DRAFT, path });
      const { commitSha, item } = found;
      const last = queries.getQueryData<Read>(queryKey);
      if (last && last.item?.sha === item?.sha && last.item?.type === item?.type) return { ...last, ...found };
      const maxBytes = hasPreview(path) ? PREVIEW_MAX_BYTES : TEXT_MAX_BYTES;
      if (!commitSha || item?.size === undefined || item.size > maxBytes) return { ...found, text: null };
      const bytes = await readBytes(call, path, commitSha);
      return { ...found, bytes, text: item.type === "file" ? textOfBytes(bytes) : null };
    },
    // Saves do not load it again, so one that was kept could be older than they are.
    gcTime: 0,
  });
  // A reload that fails must not take the editor away.
  if (query.data) return <Shown {...{ path, at, line }} read={query.data} readAtMs={query.dataUpdatedAt} />;
  return (
    <div className="files-scroll">
      <Loaded query={query}>{() => null}</Loaded>
    </div>
  );
}
