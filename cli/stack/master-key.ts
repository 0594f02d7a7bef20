import { randomBytes } from "node:crypto";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { sha256Hex } from "../../core/ids.ts";
import { writeDurably } from "./durable.ts";

export const MASTER_KEY_FILE = "master.key";
const MASTER_KEY_BYTES = 32;

export function fingerprintOf(masterKey: string): string {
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

/** `fingerprint` is that of the key which the folder has used so far. A key is made only for a folder that has none. */
export async function loadMasterKey(dataDir: string, fingerprint: string | undefined): Promise<string> {
  const supplied = process.env.FOLDWORK_MASTER_KEY;
  if (supplied) return checked(supplied, "FOLDWORK_MASTER_KEY", fingerprint);
  const file = join(dataDir, MASTER_KEY_FILE);
  if (existsSync(file)) return checked(readFileSync(file, "utf8"), file, fingerprint);
  if (fingerprint) {
    throw new Error(
      `${file} is missing, and this folder's secrets cannot be read without that master key. Restore the file, or set FOLDWORK_MASTER_KEY.`,
    );
  }
  const key = randomBytes(MASTER_KEY_BYTES).toString("base64");
  await writeDurably(file, `${key}\n`);
  return key;
}
