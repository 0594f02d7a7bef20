import { type SQL, sql } from "drizzle-orm";

/** A parameter a column, a line a row. JSON and names hold no line break, so nothing has to be escaped. */
export function tableOf<Row>(rows: Row[], columns: ((row: Row) => string | number)[]): SQL {
  const arrays = columns.map((column) => sql`string_to_array(${rows.map(column).join("\n")}, chr(10))`);
  return sql`unnest(${sql.join(arrays, sql`, `)})`;
}
