// A sealed value is `v1.KEY_ID.NONCE.CIPHERTEXT`, under AES-256-GCM. Its purpose is authenticated with it,
// so one that is copied to another project or another name does not open.
import { createCipheriv, createDecipheriv, randomBytes } from "node:crypto";
import { invariant } from "./errors.ts";
import { sha256Hex } from "./ids.ts";

const TAG_BYTES = 16;

export class Sealer {
  readonly #key: Buffer;
  readonly #keyId: string;

  constructor(masterKey: string | undefined) {
    this.#key = Buffer.from(masterKey ?? "", "base64");
    invariant(this.#key.length === 32, "MASTER_KEY must be 32 random bytes in base64");
    this.#keyId = sha256Hex(this.#key).slice(0, 8);
  }

  seal(text: string, purpose: string): string {
    const nonce = randomBytes(12);
    const cipher = createCipheriv("aes-256-gcm", this.#key, nonce).setAAD(Buffer.from(purpose));
    const sealed = Buffer.concat([cipher.update(text, "utf8"), cipher.final(), cipher.getAuthTag()]);
    return ["v1", this.#keyId, nonce.toString("base64url"), sealed.toString("base64url")].join(".");
  }

  open(sealed: string, purpose: string): string {
    const [version, keyId, nonce = "", body = ""] = sealed.split(".");
    invariant(version === "v1", `${purpose} was sealed by a newer Foldwork`);
    invariant(keyId === this.#keyId, `${purpose} was sealed under another master key`);
    const bytes = Buffer.from(body, "base64url");
    const decipher = createDecipheriv("aes-256-gcm", this.#key, Buffer.from(nonce, "base64url"), {
      authTagLength: TAG_BYTES,
    });
    decipher.setAAD(Buffer.from(purpose)).setAuthTag(bytes.subarray(-TAG_BYTES));
    return Buffer.concat([decipher.update(bytes.subarray(0, -TAG_BYTES)), decipher.final()]).toString();
  }
}
