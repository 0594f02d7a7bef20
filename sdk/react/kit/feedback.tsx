// What a view shows in place of its content: that it is loading, has failed, or has nothing yet.
import { CircleAlert, CircleCheck, Info, LoaderCircle, TriangleAlert } from "lucide-react";
import type { ComponentType, ReactNode } from "react";
import { isWithdrawn } from "../connection.ts";
import type { Tone } from "./badge.tsx";
import { Button } from "./button.tsx";

const ICONS = { neutral: Info, accent: Info, success: CircleCheck, warning: TriangleAlert, danger: CircleAlert };

export function Note(props: { tone?: Tone; action?: ReactNode; children: ReactNode }): ReactNode {
  const { tone = "neutral", action, children } = props;
  const Icon = ICONS[tone];
  return (
    <div className="fw-note" data-tone={tone} role={tone === "danger" ? "alert" : undefined}>
      <Icon />
      <div>{children}</div>
      {action}
    </div>
  );
}

export function ErrorNote({ error }: { error: Error | null | undefined }): ReactNode {
  return error && <Note tone="danger">{error.message}</Note>;
}

/** It fades in late, so a quick answer shows no flicker. */
export function Loading(): ReactNode {
  return (
    <div className="fw-loading" role="status" aria-label="Loading">
      <LoaderCircle className="fw-spin" />
    </div>
  );
}

export interface EmptyProps {
  icon: ComponentType;
  title: string;
  /** What to do next. */
  children: ReactNode;
  action?: ReactNode;
}

export function Empty({ icon: Icon, title, children, action }: EmptyProps): ReactNode {
  return (
    <div className="fw-empty">
      <Icon />
      <h2>{title}</h2>
      <p>{children}</p>
      {action && <div className="fw-row">{action}</div>}
    </div>
  );
}

interface Query<Data> {
  data: Data | undefined;
  error: Error | null;
  refetch(): unknown;
}

/**
 * Shows a query's data once it is there, or `empty` for a list with no items. A later failure leaves it in place, with
 * whatever was typed into it, unless it is gone or no longer the caller's.
 */
export function Loaded<Data>(props: {
  query: Query<Data>;
  empty?: ReactNode;
  children(data: Data): ReactNode;
}): ReactNode {
  const { query, empty, children } = props;
  const { data, error } = query;
  const again = (
    <Button isSmall onClick={() => query.refetch()}>
      Try again
    </Button>
  );
  const isShown = data !== undefined && !isWithdrawn(error);
  return (
    <>
      {error && (
        <Note tone="danger" action={again}>
          {isShown && "This may be out of date. "}
          {error.message}
        </Note>
      )}
      {isShown && (empty && Array.isArray(data) && data.length === 0 ? empty : children(data))}
      {!isShown && !error && <Loading />}
    </>
  );
}

export function LoadMore(props: {
  list: { hasNextPage: boolean; isFetchingNextPage: boolean; fetchNextPage(): unknown };
}): ReactNode {
  const { hasNextPage, isFetchingNextPage, fetchNextPage } = props.list;
  return (
    hasNextPage && (
      <Button className="fw-more" isBusy={isFetchingNextPage} onClick={() => fetchNextPage()}>
        Show more
      </Button>
    )
  );
}
