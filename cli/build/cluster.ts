// Creating a Postgres cluster takes PGlite seconds and over 500 MB, so it is done once here, and a first start unpacks it.
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { PGlite } from "@electric-sql/pglite";
import { create } from "tar";
import { EMPTY_CLUSTER } from "./outputs.ts";
import type { Built } from "./part.ts";

export async function buildEmptyCluster(scratchDir: string): Promise<Built> {
  const dataDir = join(scratchDir, "cluster");
  const database = await PGlite.create({ dataDir });
  await database.close();
  const archive = await buffer(create({ cwd: dataDir, gzip: true, portable: true }, ["."]));
  return { inputs: [], outputs: new Map([[EMPTY_CLUSTER, archive]]) };
}
