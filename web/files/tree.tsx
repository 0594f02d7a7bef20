// Only open folders are loaded, a page at a time as they are scrolled, and only the rows in view are drawn.
import { useInfiniteQuery } from "@tanstack/react-query";
import { useVirtualizer } from "@tanstack/react-virtual";
import { ChevronDown, ChevronRight, File } from "lucide-react";
import { type KeyboardEvent, type ReactNode, useCallback, useEffect, useMemo, useRef, useState } from "react";
import { paths } from "../../core/console-paths.ts";
import { PAGE_MAX_ITEMS } from "../../core/limits.ts";
import type { DraftStatus } from "../../core/operations/drafts.ts";
import type { TreeItem } from "../../core/operations/history.ts";
import { useProjectId } from "../../sdk/react/context.ts";
import { Link } from "../../sdk/react/kit/index.ts";
import { useCall } from "../../sdk/react/operations.ts";
import { DRAFT, foldersOf, joined } from "./reading.ts";

const ROW_PX = 28;

interface Listing {
  items: TreeItem[];
  error: Error | null;
  loadMore?(): void;
}

/** One with no item stands for the rest of the folder `path`. */
interface Row {
  path: string;
  depth: number;
  item?: TreeItem;
}

interface LoaderProps {
  at: string;
  path: string;
  /** Of the folder. It is loaded again only once its parent gives another, so one that has gone is not asked for. */
  sha?: string;
  onListing(path: string, listing: Listing): void;
}

function Loader({ at, path, sha, onListing }: LoaderProps): ReactNode {
  const call = useCall();
  const { data, error, hasNextPage, fetchNextPage } = useInfiniteQuery({
    queryKey: ["history.tree", useProjectId(), at, path, sha],
    queryFn: ({ pageParam: cursor }) => call("history.tree", { ref: at, path, cursor, limit: PAGE_MAX_ITEMS }),
    initialPageParam: undefined as string | undefined,
    getNextPageParam: ({ nextCursor }) => nextCursor,
    gcTime: 0,
    ...(sha && { staleTime: "static" }),
  });
  useEffect(() => {
    if (!data && !error) return;
    const items = data?.pages.flatMap((page) => page.items) ?? [];
    // In a longer one, rows would jump as pages come.
    if (data?.pages.length === 1 && !hasNextPage) items.sort(foldersFirst);
    const loadMore = (): void => void fetchNextPage({ cancelRefetch: false });
    onListing(path, { items, error, loadMore: hasNextPage ? loadMore : undefined });
  }, [data, error, hasNextPage, fetchNextPage, onListing, path]);
  return null;
}

export const foldersFirst = (one: TreeItem, other: TreeItem): number =>
  Number(other.type === "folder") - Number(one.type === "folder");

function* rowsOf(listings: Map<string, Listing>, open: Set<string>, folder = "", depth = 0): Generator<Row> {
  const listing = listings.get(folder);
  for (const item of listing?.items ?? []) {
    const path = joined(folder, item.name);
    yield { path, depth, item };
    if (item.type === "folder" && open.has(path)) yield* rowsOf(listings, open, path, depth + 1);
  }
  if (!listing || listing.loadMore || listing.error) yield { path: folder, depth };
}

function Rest({ listing }: { listing: Listing | undefined }): ReactNode {
  useEffect(() => {
    if (!listing?.error) listing?.loadMore?.();
  }, [listing]);
  return <span className="fw-muted fw-truncate files-rest">{listing?.error?.message ?? "Loading…"}</span>;
}

function moveFocus(event: KeyboardEvent<HTMLElement>): void {
  const rows = [...event.currentTarget.querySelectorAll<HTMLElement>("a, button")];
  const row = event.target as HTMLElement;
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (step) rows[rows.indexOf(row) + step]?.focus();
  else if (row.ariaExpanded === { ArrowRight: "false", ArrowLeft: "true" }[event.key]) row.click();
  else return;
  event.preventDefault();
}

export interface TreeProps {
  /** The draft by default. */
  at?: string;
  current: string;
  changes?: DraftStatus["changes"];
}

export function Tree({ at, current, changes }: TreeProps): ReactNode {
  const projectId = useProjectId();
  const [listings, setListings] = useState(new Map<string, Listing>());
  const [open, setOpen] = useState(new Set<string>());
  const onListing = useCallback<LoaderProps["onListing"]>(
    (path, listing) => setListings((all) => new Map(all).set(path, listing)),
    [],
  );
  useEffect(() => setOpen((all) => new Set([...all, ...foldersOf(current), current])), [current]);
  const rows = useMemo(() => [...rowsOf(listings, open)], [listings, open]);
  const openRows = useMemo(
    () => rows.filter(({ path, item }) => item?.type === "folder" && open.has(path)),
    [rows, open],
  );
  const marks = useMemo(
    () =>
      new Map(
        changes?.flatMap(({ path, change }) => [
          ...foldersOf(path).map((one) => [one, "modified"] as const),
          [path, change] as const,
        ]),
      ),
    [changes],
  );
  const scroller = useRef<HTMLElement>(null);
  const list = useVirtualizer({
    count: rows.length,
    getScrollElement: () => scroller.current,
    estimateSize: () => ROW_PX,
    overscan: 12,
  });
  const currentIndex = rows.findIndex(({ path, item }) => item && path === current);
  const isListed = currentIndex >= 0;
  // biome-ignore lint/correctness/useExhaustiveDependencies: Not when another folder opens above it.
  useEffect(() => {
    if (isListed) list.scrollToIndex(currentIndex);
  }, [current, isListed]);

  function contentOf({ path, item }: Row): ReactNode {
    if (!item) return <Rest listing={listings.get(path)} />;
    const mark = marks.get(path) && (marks.get(path) === "added" ? "New" : "Changed");
    const name = (
      <>
        <span className="fw-grow fw-truncate">{item.name}</span>
        {mark && (
          <span
            className="files-mark"
            role="img"
            aria-label={mark}
            title={mark}
            data-tone={mark === "New" ? "success" : "warning"}
          />
        )}
      </>
    );
    if (item.type !== "folder")
      return (
        <Link to={paths.file(projectId, path, { ref: at })} aria-current={path === current ? "page" : undefined}>
          <File />
          {name}
        </Link>
      );
    return (
      <button
        type="button"
        aria-expanded={open.has(path)}
        onClick={() => setOpen(open.symmetricDifference(new Set([path])))}
      >
        {open.has(path) ? <ChevronDown /> : <ChevronRight />}
        {name}
      </button>
    );
  }

  return (
    <nav ref={scroller} className="files-tree" aria-label="Files" onKeyDown={moveFocus}>
      <Loader at={at ?? DRAFT} path="" onListing={onListing} />
      {openRows.map(({ path, item }) => (
        <Loader key={path} at={at ?? DRAFT} path={path} sha={item?.sha} onListing={onListing} />
      ))}
      <div style={{ height: list.getTotalSize() }}>
        {list.getVirtualItems().map(({ index, start }) => {
          const row = rows[index] as Row;
          return (
            <div
              key={row.item ? row.path : `${row.path}/`}
              className="files-row"
              style={{ top: start, height: ROW_PX, paddingLeft: row.depth * 12 }}
            >
              {contentOf(row)}
            </div>
          );
        })}
      </div>
    </nav>
  );
}
