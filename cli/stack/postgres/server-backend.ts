// A Postgres server, which may go away and come back at any time.
import pg from "pg";
import type { Backend, Session } from "./backend.ts";

const CONNECTIONS_MAX = 10;
/** For a new connection, or for a free one. */
const CONNECT_TIMEOUT_MS = 4000;

const RAW_TEXT = { getTypeParser: () => (text: string) => text };

function sessionOn(client: pg.PoolClient): Session {
  return {
    script: async (sql) => void (await client.query(sql)),
    execute: async ({ query, params }) => {
      // The extended protocol takes one statement, as Neon does, even when there are no parameters.
      const config = { text: query, values: params, rowMode: "array", queryMode: "extended", types: RAW_TEXT } as const;
      const { command, rowCount, fields, rows } = await client.query(config);
      return { command, rowCount, fields, rows };
    },
  };
}

export function openServer(connectionString: string): Backend {
  const pool = new pg.Pool({
    connectionString,
    max: CONNECTIONS_MAX,
    connectionTimeoutMillis: CONNECT_TIMEOUT_MS,
    application_name: "foldwork",
  });
  // A lost connection fails its own query and leaves the pool. Unheard, its event would also end this process.
  pool.on("error", () => {});
  pool.on("connect", (client) => client.on("error", () => {}));
  return {
    async withSession<Value>(work: (session: Session) => Promise<Value>, timeoutMs?: number): Promise<Value> {
      const client = await pool.connect();
      const hangUp = (): void => void client.connection.stream.destroy(new Error(`no answer in ${timeoutMs} ms`));
      const timer = timeoutMs && setTimeout(hangUp, timeoutMs);
      try {
        return await work(sessionOn(client));
      } finally {
        clearTimeout(timer);
        client.release();
      }
    },
    close: () => pool.end(),
  };
}
