// PGlite: Postgres compiled to WebAssembly, with one connection and no background processes.
import { existsSync, fsyncSync, mkdirSync, rmSync } from "node:fs";
import { type Extension, messages, PGlite, protocol } from "@electric-sql/pglite";
import { extractSync } from "tar";
import { EMPTY_CLUSTER } from "../../build/outputs.ts";
import { packagePath } from "../../launcher/root.js";
import { adoptDraftFolder, DRAFT_SUFFIX } from "../durable.ts";
import type { Backend, Result, Session, Statement } from "./backend.ts";
import { maintain } from "./maintenance.ts";

const MAINTENANCE_INTERVAL_MS = 1000;

const SETTINGS = [
  "fsync=on",
  // PGlite's fdatasync does nothing.
  "wal_sync_method=fsync",
  // The system's page cache holds the rest, and gives it back when memory is short.
  "shared_buffers=16MB",
  "maintenance_work_mem=16MB",
  "max_wal_size=128MB",
];

type Module = PGlite["Module"];

/** PGlite's file system has no fsync of its own. This adds one before Postgres starts, so that recovery has it too. */
const realFsync: Extension = {
  name: "fsync",
  setup: async (_database, options) => {
    const install = (module: Module): void => {
      module.NODEFS.stream_ops.fsync = ({ nfd }: { nfd: number }) => {
        try {
          fsyncSync(nfd);
        } catch (error) {
          die(String(error));
        }
        return 0;
      };
    };
    return { emscriptenOpts: { ...options, preRun: [install, ...options.preRun] } };
  },
};

/** Where a server would crash and recover from its log, PGlite swallows the error and carries on. */
function die(reason: string): never {
  console.error(`The embedded Postgres cannot go on: ${reason}`);
  process.exit(1);
}

async function createCluster(folder: string): Promise<void> {
  const draft = folder + DRAFT_SUFFIX;
  rmSync(draft, { recursive: true, force: true });
  mkdirSync(draft, { mode: 0o700 });
  extractSync({ file: packagePath(EMPTY_CLUSTER), cwd: draft, strict: true, preserveOwner: false });
  await adoptDraftFolder(folder);
}

/** By the wire protocol, since PGlite's own `query` would convert the values on their way in and out. */
async function execute(database: PGlite, { query, params }: Statement): Promise<Result> {
  const { serialize } = protocol;
  const request = Buffer.concat([
    serialize.parse({ text: query }),
    serialize.bind({ values: params }),
    serialize.describe({ type: "P" }),
    serialize.execute({}),
    serialize.sync(),
  ]);
  const result: Result = { command: "", rowCount: null, fields: [], rows: [] };
  for (const reply of await database.execProtocolStream(request, { syncToFs: false })) {
    if (reply instanceof messages.DataRowMessage) result.rows.push(reply.fields);
    if (reply instanceof messages.RowDescriptionMessage) result.fields = reply.fields;
    if (reply instanceof messages.CommandCompleteMessage) {
      const words = reply.text.split(" ");
      const count = Number(words.at(-1));
      result.command = words[0] ?? "";
      result.rowCount = Number.isNaN(count) ? null : count;
    }
  }
  return result;
}

export async function openEmbedded(folder: string): Promise<Backend> {
  if (!existsSync(folder)) await createCluster(folder);
  const database = await PGlite.create({
    dataDir: folder,
    startParams: [
      ...PGlite.defaultStartParams.filter((word) => word !== "-F"),
      ...SETTINGS.flatMap((setting) => ["-c", setting]),
    ],
    extensions: { realFsync },
    onStderr: (line) => /^[^[]*\[\d+\] (PANIC|FATAL): /.test(line) && die(line),
  });
  const session: Session = {
    script: async (sql) => void (await database.execProtocolStream(protocol.serialize.query(sql), { syncToFs: false })),
    execute: (statement) => execute(database, statement),
  };
  const withSession: Backend["withSession"] = (work) => database.runExclusive(() => work(session));
  const timer = setInterval(
    () => withSession(maintain).catch((error) => console.error(`Could not tidy the embedded Postgres: ${error}`)),
    MAINTENANCE_INTERVAL_MS,
  );
  return {
    withSession,
    close: () => {
      clearInterval(timer);
      return database.close();
    },
  };
}
