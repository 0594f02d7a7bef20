// The latest good copy of the catalog's data. The sweep fetches it, and the isolates that price calls read it from R2.
import { messageOf } from "../../core/errors.ts";
import { describeIssues } from "../../core/issues.ts";
import { MIB } from "../../core/limits.ts";
import { bounded } from "../../core/outbound.ts";
import { commonBucketOf } from "../../core/placement.ts";
import type { Env } from "../env.ts";

const KEY = "prices/v1.json";

/** A little under a day, since the sweep comes hourly. */
const FETCH_AFTER_MS = 23.5 * 3_600_000;
const FETCH_TIMEOUT_MS = 30_000;
const LIST_MAX_BYTES = 8 * MIB;

const REREAD_AFTER_MS = 10 * 60_000;

type Catalog = typeof import("./catalog.ts");

/** Its data would slow the start of every isolate. */
const importCatalog = (): Promise<Catalog> => import("./catalog.ts");

/** This isolate's copy. */
let held: { etag?: string; readAtMs: number } | undefined;

async function read(env: Env): Promise<void> {
  let etag = held?.etag;
  try {
    const object = await commonBucketOf(env).get(KEY, etag ? { onlyIf: { etagDoesNotMatch: etag } } : {});
    if (object && "body" in object) {
      (await importCatalog()).adoptList(await (object as R2ObjectBody).json());
      etag = object.etag;
    }
  } catch (error) {
    console.error(`The fetched prices were not read, and earlier ones hold: ${messageOf(error)}`);
  }
  held = { etag, readAtMs: Date.now() };
}

/** Only an isolate's first use waits for R2. */
export async function currentCatalog(env: Env): Promise<Catalog> {
  if (env.PRICES_URL === "off") return importCatalog();
  if (!held) await read(env);
  else if (Date.now() - held.readAtMs > REREAD_AFTER_MS) {
    held.readAtMs = Date.now();
    void read(env);
  }
  return importCatalog();
}

/** It never fails: the last good copy stays, and the next sweep tries again. */
export async function refreshPrices(env: Env): Promise<void> {
  if (env.PRICES_URL === "off") return;
  try {
    const bucket = commonBucketOf(env);
    const stored = await bucket.head(KEY);
    const isFresh = stored && Date.now() - stored.uploaded.getTime() < FETCH_AFTER_MS;
    if (isFresh && stored.customMetadata?.url === env.PRICES_URL) return;
    const response = await fetch(env.PRICES_URL, { signal: AbortSignal.timeout(FETCH_TIMEOUT_MS) });
    if (!response.ok) throw new Error(`PRICES_URL answered ${response.status}.`);
    const { PriceList } = await import("../../core/models/price-list.ts");
    const { data, error } = PriceList.safeParse(await bounded(response, LIST_MAX_BYTES).json());
    if (error) throw new Error(describeIssues(error.issues, "prices"));
    const list = (await importCatalog()).checkedList(data);
    await bucket.put(KEY, JSON.stringify(list), { customMetadata: { url: env.PRICES_URL } });
    if (held) await read(env);
  } catch (error) {
    console.error(`The prices of models were not refreshed, and earlier ones hold: ${messageOf(error)}`);
  }
}
