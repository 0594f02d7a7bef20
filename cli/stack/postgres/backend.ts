// What the bridge and the migrations need of a Postgres, whether it is embedded or a server.

export interface Statement {
  query: string;
  params: (string | null)[];
}

/** As Neon answers: every value in Postgres's own text. */
export interface Result {
  command: string;
  rowCount: number | null;
  fields: { name: string; dataTypeID: number }[];
  rows: (string | null)[][];
}

export interface Session {
  /** Any number of statements, with no parameters and no results. */
  script(sql: string): Promise<void>;
  execute(statement: Statement): Promise<Result>;
}

export interface Backend {
  /** Lends a connection. A server that has not let `work` finish by `timeoutMs` is hung up on. */
  withSession<Value>(work: (session: Session) => Promise<Value>, timeoutMs?: number): Promise<Value>;
  close(): Promise<void>;
}

/** Runs `work` in one transaction, in which a table with no schema in its name belongs to `schema`. */
export async function inTransaction<Value>(
  session: Session,
  schema: string,
  work: () => Promise<Value>,
): Promise<Value> {
  try {
    await session.script(`BEGIN; SET LOCAL search_path = "${schema}"`);
    const value = await work();
    await session.script("COMMIT");
    return value;
  } catch (error) {
    // This fails only on a lost connection, which rolls back too.
    await session.script("ROLLBACK").catch(() => {});
    throw error;
  }
}
