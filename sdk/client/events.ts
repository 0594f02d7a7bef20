import { messageOf, refuse } from "../../core/errors.ts";
import { linesOf } from "../../core/lines.ts";
import type { StreamedEvent } from "../../core/operations/contract.ts";

const DATA_FIELD = "data: ";

/** The server writes each event whole, as one line of JSON. A stream that stops before its `end` event was cut. */
export async function* readEvents(
  body: ReadableStream<Uint8Array>,
  signal: AbortSignal | undefined,
): AsyncGenerator<StreamedEvent> {
  let reason = "the connection closed";
  try {
    for await (const lines of linesOf(body)) {
      for (const line of lines.filter((text) => text.startsWith(DATA_FIELD))) {
        const event: StreamedEvent = JSON.parse(line.slice(DATA_FIELD.length));
        yield event;
        if (event.type === "end") return;
      }
    }
  } catch (error) {
    if (signal?.aborted) throw error;
    reason = messageOf(error);
  }
  refuse("unavailable", `The stream was cut before its end (${reason}). Open it again.`);
}
