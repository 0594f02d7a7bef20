// Purges a project's old runs, a batch at a time. What refers to a thing is deleted after that thing: values and
// pages before their run, and children before their root. So whatever a crash leaves is found by the next sweep.
import { and, asc, eq, gt, inArray, isNull, lt, type SQL, sql } from "drizzle-orm";
import { query } from "../../core/database.ts";
import { runIdBoundAt } from "../../core/ids.ts";
import type { Placement, PlacementEnv } from "../../core/placement.ts";
import { batchItemPages, runLogPages, runs } from "../../core/schema/region.ts";
import { blobsOf } from "../../core/values.ts";

const BATCH_MAX_RUNS = 500;
const DELETE_MAX_PAGES = 2000;
/** R2's limit. */
const DELETE_MAX_KEYS = 1000;

type Project = Pick<Placement<PlacementEnv>, "projectId" | "database" | "bucket" | "key">;

interface Purgeable {
  id: string;
  input: string | null;
  copiedValue: string | null;
}

export interface Purged {
  count: number;
  /** Where the next batch begins. Undefined once nothing more is due. */
  afterId: string | undefined;
}

function select(project: Project, condition: SQL | undefined): Promise<Purgeable[]> {
  return query(
    project
      .database()
      .select({
        id: runs.id,
        input: sql<string | null>`CASE WHEN substr(${runs.input}, 1, 1) IN ('@', '#') THEN ${runs.input} END`,
        copiedValue: sql<string | null>`substring(${runs.state} from '"copiedValue":"([^"]+)"')`,
      })
      .from(runs)
      .where(and(eq(runs.projectId, project.projectId), condition))
      .orderBy(asc(runs.id))
      .limit(BATCH_MAX_RUNS),
  );
}

/** A child may outlive its root, in its `onFailure`. And a live retry may read what earlier runs stored. */
function isNotNeeded(projectId: string): SQL {
  return sql`
    NOT EXISTS (SELECT FROM ${runs} child
      WHERE child.project_id = ${runs.projectId} AND child.root_id = ${runs.id} AND child.ended_at_ms IS NULL)
    AND ${runs.id} NOT IN (
      SELECT unnest(regexp_matches(substring(retry.state FROM '"earlierRunIds":[^]]*'), 'run_[0-9a-f]+', 'g'))
      FROM ${runs} retry WHERE retry.project_id = ${projectId} AND retry.ended_at_ms IS NULL)`;
}

export async function purgeBatch(project: Project, endedBeforeMs: number, afterId: string): Promise<Purged> {
  // What ended before a time began before it, so the primary key finds these with no index on the end.
  const isDue = and(
    lt(runs.id, runIdBoundAt(endedBeforeMs)),
    lt(runs.endedAtMs, endedBeforeMs),
    isNotNeeded(project.projectId),
  );
  const roots = await select(project, and(gt(runs.id, afterId), isNull(runs.rootId), isDue));
  if (roots.length === 0) return { count: 0, afterId: undefined };
  const children = await select(project, inArray(runs.rootId, idsOf(roots)));
  await purge(project, children);
  if (children.length === BATCH_MAX_RUNS) return { count: children.length, afterId };
  await purge(project, roots);
  const count = children.length + roots.length;
  return { count, afterId: roots.length === BATCH_MAX_RUNS ? roots.at(-1)?.id : undefined };
}

function idsOf(purgeable: Purgeable[]): string[] {
  return purgeable.map(({ id }) => id);
}

async function purge(project: Project, purgeable: Purgeable[]): Promise<void> {
  if (purgeable.length === 0) return;
  const ids = idsOf(purgeable);
  const keys = purgeable
    .flatMap(({ input, copiedValue }) => [input, copiedValue].flatMap((value) => (value ? blobsOf(value) : [])))
    .map(({ name }) => project.key("values", name));
  while (keys.length > 0) await project.bucket().delete(keys.splice(0, DELETE_MAX_KEYS));
  await deleteOwnValues(project, ids);
  for (const pages of [runLogPages, batchItemPages]) {
    const some = sql`SELECT ctid FROM ${pages}
      WHERE ${and(eq(pages.projectId, project.projectId), inArray(pages.runId, ids))} LIMIT ${DELETE_MAX_PAGES}`;
    for (let deleted = DELETE_MAX_PAGES; deleted === DELETE_MAX_PAGES; ) {
      deleted = (await query(project.database().delete(pages).where(sql`ctid = ANY (ARRAY(${some}))`))).rowCount;
    }
  }
  const isPurged = and(eq(runs.projectId, project.projectId), inArray(runs.id, ids));
  await query(project.database().delete(runs).where(isPurged));
}

/** Keys sort as `ids` do, so one listing serves many runs, most of which have no object at all. */
async function deleteOwnValues(project: Project, ids: string[]): Promise<void> {
  const prefix = project.key("values", "");
  const runIdOf = (key: string): string => key.slice(prefix.length, key.indexOf("/", prefix.length));
  const wanted = new Set(ids);
  for (let startAfter = prefix + ids[0]; ; ) {
    const { objects, truncated } = await project.bucket().list({ prefix, startAfter });
    const keys = objects.map(({ key }) => key);
    const own = keys.filter((key) => wanted.has(runIdOf(key)));
    if (own.length > 0) await project.bucket().delete(own);
    const lastKey = keys.at(-1) ?? startAfter;
    const nextId = ids.find((id) => id >= runIdOf(lastKey));
    if (!truncated || nextId === undefined) return;
    startAfter = nextId === runIdOf(lastKey) ? lastKey : prefix + nextId;
  }
}
