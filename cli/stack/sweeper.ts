// Does locally what the Cron Trigger does on Cloudflare.
import { setTimeout as sleep } from "node:timers/promises";
import { messageOf } from "../../core/errors.ts";
import { type ClientOptions, createClient } from "../../sdk/client/index.ts";
import { sweepToEnd } from "../sweep.ts";

/** The first comes early, since a laptop's server may never live an hour. */
const FIRST_SWEEP_MS = 60_000;
const SWEEP_INTERVAL_MS = 3_600_000;

export function startSweeper(server: ClientOptions): { stop(): Promise<void> } {
  const stopping = new AbortController();
  const { signal } = stopping;
  async function keepSweeping(): Promise<void> {
    for (let waitMs = FIRST_SWEEP_MS; !signal.aborted; waitMs = SWEEP_INTERVAL_MS) {
      try {
        await sleep(waitMs, undefined, { signal });
        await sweepToEnd(createClient(server), {}, signal);
      } catch (error) {
        if (!signal.aborted) console.error(`Old runs were not purged; the next sweep tries again. ${messageOf(error)}`);
      }
    }
  }
  const sweeping = keepSweeping();
  return {
    stop: () => {
      stopping.abort();
      return sweeping;
    },
  };
}
