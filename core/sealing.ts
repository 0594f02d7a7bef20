// A sealed value is `v1.KEY_ID.NONCE.CIPHERTEXT`, under AES-256-GCM. Its purpose is authenticated with it,
// so one that is copied to another project or another name does not open.
import { createCipheriv, createDecipheriv, randomBytes } from "node:crypto";
import { invariant, refuse } from "./errors.ts";
import { sha256Hex } from "./ids.ts";

const TAG_BYTES = 16;

export interface SealingEnv {
  /** 32 bytes in base64. */
  MASTER_KEY: string;
  /** During a rotation: more keys, with commas between them. They open values and seal none. */
  PREVIOUS_MASTER_KEYS?: string;
}

export interface ResealCount {
  resealed: number;
  /** Values that are still under another key than the current one. */
  left: number;
}

function keyOf(text: string | undefined, name: string): [id: string, key: Buffer] {
  const key = Buffer.from(text ?? "", "base64");
  invariant(key.length === 32, `${name} must be 32 random bytes in base64`);
  return [sha256Hex(key).slice(0, 8), key];
}

export function sealerOf(env: SealingEnv): Sealer {
  return new Sealer(env.MASTER_KEY, env.PREVIOUS_MASTER_KEYS?.split(/[\s,]+/).filter(Boolean));
}

export class Sealer {
  /** Of the current key. It is no secret. */
  readonly keyId: string;
  /** What every value under the current key starts with, so that a query can find the others. */
  readonly prefix: string;
  readonly #key: Buffer;
  readonly #keys: Map<string, Buffer>;

  constructor(masterKey: string | undefined, previousKeys: string[] = []) {
    [this.keyId, this.#key] = keyOf(masterKey, "MASTER_KEY");
    this.prefix = `v1.${this.keyId}.`;
    this.#keys = new Map(previousKeys.map((key) => keyOf(key, "each of PREVIOUS_MASTER_KEYS")));
    this.#keys.set(this.keyId, this.#key);
  }

  /** For an object that is asked to reseal: after a deploy it can keep its old settings for some minutes. */
  checkCurrent(keyId: string): void {
    if (keyId !== this.keyId) refuse("unavailable", "It still has another master key. Try again in five minutes.");
  }

  /** Undefined for a value that needs no resealing, or that none of the keys opens. */
  reseal(sealed: string, purpose: string): string | undefined {
    if (sealed.startsWith(this.prefix)) return undefined;
    try {
      return this.seal(this.open(sealed, purpose), purpose);
    } catch {
      return undefined;
    }
  }

  seal(text: string, purpose: string): string {
    const nonce = randomBytes(12);
    const cipher = createCipheriv("aes-256-gcm", this.#key, nonce).setAAD(Buffer.from(purpose));
    const sealed = Buffer.concat([cipher.update(text, "utf8"), cipher.final(), cipher.getAuthTag()]);
    return `${this.prefix}${nonce.toString("base64url")}.${sealed.toString("base64url")}`;
  }

  open(sealed: string, purpose: string): string {
    const [version, keyId = "", nonce = "", body = ""] = sealed.split(".");
    invariant(version === "v1", `${purpose} was sealed by a newer Foldwork`);
    const key = this.#keys.get(keyId);
    invariant(key, `${purpose} was sealed under another master key`);
    const bytes = Buffer.from(body, "base64url");
    const decipher = createDecipheriv("aes-256-gcm", key, Buffer.from(nonce, "base64url"), {
      authTagLength: TAG_BYTES,
    });
    decipher.setAAD(Buffer.from(purpose)).setAuthTag(bytes.subarray(-TAG_BYTES));
    return Buffer.concat([decipher.update(bytes.subarray(0, -TAG_BYTES)), decipher.final()]).toString();
  }
}
