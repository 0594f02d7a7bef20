// All state of a local stack is under one folder, which one process owns at a time.
// The record is written before any data, so a folder without one holds nothing that must be kept.
import { chmodSync, existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { z } from "zod";
import { messageOf } from "../../core/errors.ts";
import { RegionId } from "../../core/names.ts";
import { acquireLock } from "../launcher/lock.js";
import { DRAFT_SUFFIX, flush, writeDurably } from "./durable.ts";
import { KeyRecord, loadKeys, MASTER_KEY_FILE, type MasterKeys, recordOfKeys, settleKeyFiles } from "./master-key.ts";

const FORMAT_VERSION = 1;
const DEFAULT_REGION = "local";
/** Long enough for the processes of a stack that was just killed to go. */
export const LOCK_WAIT_MS = 2000;

export const RECORD_FILE = "foldwork.json";
const LOCK_FILE = "owner.lock";
const OWNER_FILE = "owner.pid";
/** What a first start that was cut short, or the system, may leave in a folder that still counts as empty. */
const HARMLESS_ENTRIES = [LOCK_FILE, OWNER_FILE, MASTER_KEY_FILE, RECORD_FILE, ".gitignore", ".DS_Store", "lost+found"];

const FolderRecord = z.object({
  version: z.literal(FORMAT_VERSION),
  ...KeyRecord.shape,
  /** The first is where a project goes by default. */
  regions: z.array(RegionId).min(1),
  /** Of the database that holds this folder's directory and history. */
  databaseId: z.string().optional(),
});
type FolderRecord = z.infer<typeof FolderRecord>;

export interface DataFolder extends MasterKeys {
  path: string;
  regions: string[];
  databaseId: string | undefined;
  /** Records the keys, the regions and the database, which must happen before any is used. */
  bindTo(databaseId: string): Promise<void>;
  /** Ends a rotation, once nothing is sealed under the previous key. */
  retirePreviousKey(): Promise<void>;
  release(): void;
}

function readRecord(file: string): FolderRecord | undefined {
  if (!existsSync(file)) return undefined;
  let stored: { version: number };
  try {
    stored = JSON.parse(new TextDecoder().decode(readFileSync(file)));
    if (!(stored.version > FORMAT_VERSION)) return FolderRecord.parse(stored);
  } catch (cause) {
    throw new Error(`${file} is damaged. Restore it from a backup.`, { cause });
  }
  throw new Error(
    `A newer Foldwork wrote ${dirname(file)}: its format is ${stored.version}, and this one reads ${FORMAT_VERSION}. Upgrade Foldwork.`,
  );
}

function createOrAdopt(path: string): void {
  let entries: string[];
  try {
    mkdirSync(path, { recursive: true, mode: 0o700 });
    entries = readdirSync(path);
  } catch (cause) {
    throw new Error(`${path} cannot be the data folder (${messageOf(cause)}). Choose another with --data.`, { cause });
  }
  const foreign = entries.find((entry) => !HARMLESS_ENTRIES.includes(entry.replace(DRAFT_SUFFIX, "")));
  if (foreign && !entries.includes(RECORD_FILE)) {
    throw new Error(
      `${path} is not a Foldwork data folder: it holds ${foreign} but no ${RECORD_FILE}. Choose a new or empty folder with --data.`,
    );
  }
  chmodSync(path, 0o700);
}

async function own(path: string): Promise<() => void> {
  const ownerFile = join(path, OWNER_FILE);
  const release = await acquireLock(join(path, LOCK_FILE), LOCK_WAIT_MS);
  if (!release) {
    const owner = existsSync(ownerFile) ? `process ${readFileSync(ownerFile, "utf8").trim()}` : "another process";
    throw new Error(`The data folder ${path} is in use by ${owner}. Stop it, or choose another folder with --data.`);
  }
  writeFileSync(ownerFile, `${process.pid}\n`);
  return release;
}

function checkRegions(regions: string[]): void {
  for (const region of regions) {
    const { error } = RegionId.safeParse(region);
    if (error) throw new Error(`The region "${region}" ${error.issues[0]?.message}, and start with a letter.`);
  }
}

export async function openDataFolder(dataDir: string, addedRegions: string[], rotateKey = false): Promise<DataFolder> {
  checkRegions(addedRegions);
  const path = resolve(dataDir);
  createOrAdopt(path);
  const release = await own(path);
  try {
    const file = join(path, RECORD_FILE);
    const save = (record: FolderRecord): Promise<void> => writeDurably(file, `${JSON.stringify(record, null, 2)}\n`);
    const stored = readRecord(file);
    const keys = await loadKeys(path, stored, rotateKey);
    const regions = [...new Set([...(stored?.regions ?? []), ...addedRegions])];
    if (regions.length === 0) regions.push(DEFAULT_REGION);
    let record: FolderRecord = { version: FORMAT_VERSION, ...recordOfKeys(keys), regions };
    if (!stored) {
      // The default folder is often inside a repository, and it holds keys.
      writeFileSync(join(path, ".gitignore"), "*\n");
      await save(record);
      await flush(dirname(path));
    }
    const bindTo = (databaseId: string): Promise<void> => {
      record = { ...record, databaseId };
      return save(record);
    };
    const retirePreviousKey = async (): Promise<void> => {
      const { previousKeyFingerprint, ...rest } = record;
      record = { ...rest, retiredKeyFingerprint: previousKeyFingerprint };
      await save(record);
      await settleKeyFiles(path, record);
    };
    return { path, ...keys, regions, databaseId: stored?.databaseId, bindTo, retirePreviousKey, release };
  } catch (error) {
    release();
    throw error;
  }
}
