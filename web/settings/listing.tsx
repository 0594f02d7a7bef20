// Most settings are a list of things, a way to add one, and a way to remove each.
import type { UseInfiniteQueryResult } from "@tanstack/react-query";
import { type LucideIcon, Plus, Trash2 } from "lucide-react";
import type { ReactNode } from "react";
import type { FormDialogProps } from "../../sdk/react/kit/dialog.tsx";
import {
  type Column,
  Copyable,
  Dialog,
  DialogButton,
  Empty,
  Loaded,
  LoadMore,
  Section,
  Table,
} from "../../sdk/react/kit/index.ts";

export interface ListingProps<Row> {
  title: string;
  description: ReactNode;
  add?: ReactNode;
  list: UseInfiniteQueryResult<Row[]>;
  /** With none, an empty list shows only its heading. */
  empty?: [icon: LucideIcon, title: string, next: string];
  keyOf(row: Row): string;
  columns: Column<Row>[];
  actions?: false | ((row: Row) => ReactNode);
}

export function Listing<Row>({
  title,
  description,
  add,
  list,
  empty,
  keyOf,
  columns,
  actions,
}: ListingProps<Row>): ReactNode {
  const last: Column<Row>[] = actions
    ? [
        {
          title: "Actions",
          isTitleHidden: true,
          isRight: true,
          cell: (row) => <div className="fw-row">{actions(row)}</div>,
        },
      ]
    : [];
  const nothing = empty && (
    <div className="fw-table">
      <Empty icon={empty[0]} title={empty[1]}>
        {empty[2]}
      </Empty>
    </div>
  );
  return (
    <Section title={title} description={description} actions={add}>
      <Loaded query={list}>
        {(rows) =>
          rows.length === 0 ? (
            nothing
          ) : (
            <Table label={title} rows={rows} keyOf={keyOf} columns={[...columns, ...last]} />
          )
        }
      </Loaded>
      <LoadMore list={list} />
    </Section>
  );
}

export function AddButton(props: Omit<FormDialogProps, "onClose">): ReactNode {
  return <DialogButton {...props} button={{ icon: Plus, children: props.title }} />;
}

export interface RemoveProps {
  verb?: string;
  name: string;
  /** What follows from it. */
  children: ReactNode;
  onRemove(): Promise<unknown>;
}

export function RemoveButton({ verb = "Delete", name, children, onRemove }: RemoveProps): ReactNode {
  return (
    <DialogButton
      button={{ tone: "quiet", isSmall: true, icon: Trash2, label: `${verb} ${name}` }}
      title={`${verb} ${name}?`}
      submitLabel={verb}
      isDangerous
      onSubmit={onRemove}
    >
      <p>{children}</p>
    </DialogButton>
  );
}

export function ShownOnce({ what, value, onClose }: { what: string; value: string; onClose(): void }): ReactNode {
  return (
    <Dialog title={`Copy the ${what}`} onClose={onClose}>
      <div className="fw-stack">
        <p>It is shown only now. Keep it as you would a password.</p>
        <Copyable text={value} label={`Copy the ${what}`} />
      </div>
    </Dialog>
  );
}

export function TwoLines({ first, second }: { first: ReactNode; second: ReactNode }): ReactNode {
  return (
    <>
      <strong>{first}</strong>
      <div className="fw-muted">{second}</div>
    </>
  );
}
