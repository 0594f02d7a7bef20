import { setTimeout as sleep } from "node:timers/promises";
import { Refusal } from "../core/errors.ts";
import { notice } from "./output.ts";

const RECONNECT_MS = 1000;

/** Opens a stream again, also while the server is away. Only the end of a run ends it. */
export async function* reopening<Event extends { type: string; reason?: string }>(
  open: () => Promise<AsyncIterable<Event>>,
): AsyncGenerator<Event> {
  for (let isAway = false; ; ) {
    try {
      const events = await open();
      if (isAway) notice("Connected again.");
      isAway = false;
      for await (const event of events) {
        yield event;
        if (event.type !== "end") continue;
        if (event.reason === "run_ended") return;
        if (event.reason === "interrupted") await sleep(RECONNECT_MS);
      }
    } catch (error) {
      if (!(error instanceof Refusal && error.code === "unavailable")) throw error;
      if (!isAway) notice(`warning: ${error.message} Trying again each second.`);
      isAway = true;
      await sleep(RECONNECT_MS);
    }
  }
}
