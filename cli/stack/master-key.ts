// A data folder's record names its keys by fingerprint, and saving the record is the one act that begins or ends a
// rotation. A key is on disk before the record names it, and goes only after the record has let it go.
import { randomBytes } from "node:crypto";
import { existsSync, readFileSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { z } from "zod";
import { sha256Hex } from "../../core/ids.ts";
import { flush, writeDurably } from "./durable.ts";

export const MASTER_KEY_FILE = "master.key";
/** A generated key, until its rotation has ended. */
const NEXT_KEY_FILE = "master.key.next";
const MASTER_KEY_BYTES = 32;

export const KeyRecord = z.object({
  masterKeyFingerprint: z.string(),
  /** During a rotation: of the key that may still seal some values. */
  previousKeyFingerprint: z.string().optional(),
  /** After it: of the key whose file has yet to be removed. */
  retiredKeyFingerprint: z.string().optional(),
});
export type KeyRecord = z.infer<typeof KeyRecord>;

export interface MasterKeys {
  masterKey: string;
  previousKey?: string;
}

function fingerprintOf(masterKey: string): string {
  return sha256Hex(`foldwork master key ${masterKey}`).slice(0, 32);
}

function checked(text: string, source: string, fingerprint: string | undefined): string {
  const key = text.trim();
  const bytes = Buffer.from(key, "base64");
  if (bytes.length !== MASTER_KEY_BYTES || bytes.toString("base64") !== key) {
    throw new Error(`${source} must hold ${MASTER_KEY_BYTES} bytes in base64, as from: openssl rand -base64 32`);
  }
  if (fingerprint && fingerprint !== fingerprintOf(key)) {
    throw new Error(`${source} is not the key that sealed this data folder's secrets. Supply the original key.`);
  }
  return key;
}

/** From the variable, else from the file. */
function findKey(variable: string, file: string, fingerprint: string): string {
  const supplied = process.env[variable];
  if (supplied) return checked(supplied, variable, fingerprint);
  if (existsSync(file)) return checked(readFileSync(file, "utf8"), file, fingerprint);
  throw new Error(
    `${file} is missing, and this folder's secrets cannot be read without that master key. Restore the file, or set ${variable}.`,
  );
}

function suppliedKey(): string | undefined {
  const supplied = process.env.FOLDWORK_MASTER_KEY;
  return supplied ? checked(supplied, "FOLDWORK_MASTER_KEY", undefined) : undefined;
}

async function generateKey(file: string): Promise<string> {
  const key = randomBytes(MASTER_KEY_BYTES).toString("base64");
  await writeDurably(file, `${key}\n`);
  return key;
}

async function firstKey(file: string): Promise<string> {
  return suppliedKey() ?? (existsSync(file) ? checked(readFileSync(file, "utf8"), file, undefined) : generateKey(file));
}

/** `record` is undefined for a new folder. A rotation that is under way goes on, whatever `shouldRotate` says. */
export async function loadKeys(
  dataDir: string,
  record: KeyRecord | undefined,
  shouldRotate: boolean,
): Promise<MasterKeys> {
  const [file, nextFile] = [join(dataDir, MASTER_KEY_FILE), join(dataDir, NEXT_KEY_FILE)];
  if (!record) return { masterKey: await firstKey(file) };
  const { masterKeyFingerprint, previousKeyFingerprint } = record;
  if (previousKeyFingerprint) {
    return {
      masterKey: findKey("FOLDWORK_MASTER_KEY", nextFile, masterKeyFingerprint),
      previousKey: findKey("FOLDWORK_PREVIOUS_MASTER_KEY", file, previousKeyFingerprint),
    };
  }
  await settleKeyFiles(dataDir, record);
  if (!shouldRotate) return { masterKey: findKey("FOLDWORK_MASTER_KEY", file, masterKeyFingerprint) };
  const supplied = suppliedKey();
  if (supplied && fingerprintOf(supplied) === masterKeyFingerprint) {
    throw new Error(
      "FOLDWORK_MASTER_KEY is this folder's key already. To replace it, give it as FOLDWORK_PREVIOUS_MASTER_KEY, and a new one as FOLDWORK_MASTER_KEY.",
    );
  }
  const previousKey = findKey("FOLDWORK_PREVIOUS_MASTER_KEY", file, masterKeyFingerprint);
  return { masterKey: supplied ?? (await generateKey(nextFile)), previousKey };
}

export function recordOfKeys({ masterKey, previousKey }: MasterKeys): KeyRecord {
  return {
    masterKeyFingerprint: fingerprintOf(masterKey),
    previousKeyFingerprint: previousKey && fingerprintOf(previousKey),
  };
}

/** Makes the files agree with a record that has no rotation under way. It can be repeated. */
export async function settleKeyFiles(dataDir: string, record: KeyRecord): Promise<void> {
  const [file, nextFile] = [join(dataDir, MASTER_KEY_FILE), join(dataDir, NEXT_KEY_FILE)];
  if (!record.retiredKeyFingerprint && !existsSync(nextFile)) return;
  const holds = (path: string, fingerprint: string | undefined): boolean =>
    existsSync(path) && fingerprintOf(readFileSync(path, "utf8").trim()) === fingerprint;
  if (holds(file, record.retiredKeyFingerprint)) rmSync(file);
  if (holds(nextFile, record.masterKeyFingerprint)) renameSync(nextFile, file);
  // The record never named it, so it sealed nothing.
  else rmSync(nextFile, { force: true });
  await flush(dataDir);
}
