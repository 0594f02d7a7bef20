// The session's files, at the gateway. No name is ever used for two contents, so any request can be repeated.
import { setTimeout as sleep } from "node:timers/promises";
import { messageOf } from "../../core/errors.ts";
import { cut } from "../../core/json.ts";
import type { Relay } from "./relay.ts";

/** Enough to outlast a restart of the Worker. */
const RETRY_DELAYS_MS = [250, 1000, 2000, 4000, 8000];

export class SessionFiles {
  readonly #relay: Relay;

  constructor(relay: Relay) {
    this.#relay = relay;
  }

  get(name: string): Promise<Buffer> {
    return this.#request(name, { method: "GET" });
  }

  async put(name: string, body: string | Buffer<ArrayBuffer>): Promise<void> {
    await this.#request(name, { method: "PUT", body });
  }

  async #request(name: string, init: RequestInit): Promise<Buffer> {
    const { url, key } = this.#relay;
    for (let retries = 0; ; retries++) {
      let isFinal = false;
      try {
        const response = await fetch(`${url}/files/${name}`, { ...init, headers: { authorization: `Bearer ${key}` } });
        const bytes = Buffer.from(await response.arrayBuffer());
        if (response.ok) return bytes;
        isFinal = response.status < 500;
        throw new Error(`${response.status} ${cut(bytes.toString(), 500)}`);
      } catch (error) {
        if (isFinal || retries === RETRY_DELAYS_MS.length) {
          throw new Error(
            `${name} could not be ${init.body === undefined ? "fetched" : "stored"}: ${messageOf(error)}`,
          );
        }
        await sleep(RETRY_DELAYS_MS[retries]);
      }
    }
  }
}
