import type { ReactNode } from "react";
import { classes } from "./format.ts";

export interface Column<Row> {
  title: string;
  cell(row: Row): ReactNode;
  /** Numbers and actions go to the right. */
  isRight?: boolean;
  isTitleHidden?: boolean;
  /** Left out at a phone's width. */
  isSecondary?: boolean;
}

export interface TableProps<Row> {
  label: string;
  rows: Row[];
  columns: Column<Row>[];
  keyOf(row: Row): string;
}

/** A link with the class `fw-row-link` takes the clicks of its whole row. For thousands of rows, use a virtual list. */
export function Table<Row>({ label, rows, columns, keyOf }: TableProps<Row>): ReactNode {
  const classOf = (column: Column<Row>): string =>
    classes(column.isRight && "fw-right", column.isSecondary && "fw-secondary");
  return (
    <div className="fw-table">
      <table aria-label={label}>
        <thead>
          <tr>
            {columns.map((column) => (
              <th key={column.title} scope="col" className={classOf(column)}>
                <span className={column.isTitleHidden ? "fw-unseen" : undefined}>{column.title}</span>
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((row) => (
            <tr key={keyOf(row)}>
              {columns.map((column) => (
                <td key={column.title} className={classOf(column)}>
                  {column.cell(row)}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}
