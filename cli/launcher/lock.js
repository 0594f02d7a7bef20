// A lock between processes that the kernel frees when its holder ends, however it ends.
// Node has no flock, but SQLite takes such a lock on every platform.
import { DatabaseSync } from "node:sqlite";
import { setTimeout as sleep } from "node:timers/promises";

const SQLITE_BUSY = 5;
const RETRY_MS = 50;

/**
 * Gives the function that frees the lock, or undefined if another holder still has it after `waitMs`.
 * @param {string} file @param {number} waitMs @returns {Promise<(() => void) | undefined>}
 */
export async function acquireLock(file, waitMs) {
  const deadlineMs = performance.now() + waitMs;
  for (;;) {
    const database = new DatabaseSync(file);
    try {
      database.exec("PRAGMA journal_mode = MEMORY; BEGIN IMMEDIATE");
      return () => database.close();
    } catch (error) {
      database.close();
      if (/** @type {{ errcode?: number }} */ (error).errcode !== SQLITE_BUSY) throw error;
    }
    if (performance.now() >= deadlineMs) return undefined;
    await sleep(RETRY_MS);
  }
}

/**
 * Runs `work` once no other process is in a `withLock` on the same file.
 * @template Result
 * @param {string} file @param {string} waitingFor @param {() => Promise<Result>} work @returns {Promise<Result>}
 */
export async function withLock(file, waitingFor, work) {
  let release = await acquireLock(file, 0);
  if (!release) console.error(`Waiting for ${waitingFor}…`);
  release ??= await acquireLock(file, Number.POSITIVE_INFINITY);
  try {
    return await work();
  } finally {
    release?.();
  }
}
