// Passes a provider's events on as each comes. The provider is read at its own pace and not at the harness's, so a
// harness that stalls cannot keep a call from being counted.
import { createParser, type EventSourceMessage } from "eventsource-parser";
import { valueAtPath } from "../../../core/json.ts";
import { MIB } from "../../../core/limits.ts";
import { type Dialect, isError } from "./dialects.ts";
import { type KeyGuard, parsedOrText } from "./key-guard.ts";
import type { Meter } from "./meter.ts";

/** Past this in one event, or in what the harness has not read, the stream is ended with an error. */
export const HELD_MAX_BYTES = 8 * MIB;

/** A provider that sends nothing for this long has failed. */
export const SILENCE_MAX_MS = 10 * 60_000;

/** OpenAI tells the usage last of all, so a stream that its harness has left is read for this much longer. */
const LINGER_MS = 2000;

const KEEP_ALIVE = ":\n\n";

export interface Relay {
  provider: string;
  dialect: Dialect;
  guard: KeyGuard;
  meter: Meter;
}

const frameOf = (event: string | undefined, data: string): string =>
  `${event ? `event: ${event}\n` : ""}data: ${data.replaceAll("\n", "\ndata: ")}\n\n`;

/** `send` tells whether there is room for more. The call is counted before the harness can know that it is over. */
async function pump(
  reader: ReadableStreamDefaultReader<Uint8Array>,
  { provider, dialect, guard, meter }: Relay,
  send: (text: string) => boolean,
): Promise<void> {
  const decoder = new TextDecoder();
  const arrived: EventSourceMessage[] = [];
  let frames = "";
  const parser = createParser({
    maxBufferSize: HELD_MAX_BYTES,
    onEvent: (message) => arrived.push(message),
    onComment: () => (frames ||= KEEP_ALIVE),
    onError(error): void {
      if (error.type === "max-buffer-size-exceeded") throw error;
    },
  });
  let isWhole = false;
  try {
    for (let chunk = await read(reader); chunk; chunk = await read(reader)) {
      parser.feed(decoder.decode(chunk, { stream: true }));
      for (const { event, data } of arrived.splice(0)) {
        const value = parsedOrText(data);
        meter.count((before) => dialect.tokensAfter(value, before));
        for (const path of dialect.piecePaths) {
          const piece = valueAtPath(value, path);
          if (typeof piece === "string") meter.hear(piece.length);
        }
        isWhole ||= dialect.isEnough?.(value) ?? false;
        const frame = frameOf(event && guard.text(event), guard.json(data, value, dialect.piecePaths));
        if (dialect.isLast(value) || isError(value)) {
          send(frames);
          await meter.settle(isError(value) ? "refused" : "complete");
          return void send(frame);
        }
        frames += frame;
      }
      if (!send(frames)) break;
      frames = "";
    }
  } catch {
    // It is told below, in words of our own: the runtime's could quote the request.
    send(frames);
  }
  await meter.settle(isWhole ? "complete" : "cut_off");
  if (isWhole) return;
  const { event, data } = dialect.errorEvent(`The answer of the model provider ${provider} broke off before its end.`);
  send(frameOf(event, JSON.stringify(data)));
}

const stop = (reader: ReadableStreamDefaultReader): Promise<void> => reader.cancel().catch(() => {});

async function read(reader: ReadableStreamDefaultReader<Uint8Array>): Promise<Uint8Array | undefined> {
  const timer = setTimeout(() => stop(reader), SILENCE_MAX_MS);
  return (await reader.read().finally(() => clearTimeout(timer))).value;
}

export function relayEvents(
  source: ReadableStream<Uint8Array>,
  relay: Relay,
  waitUntil: (work: Promise<unknown>) => void,
): ReadableStream<Uint8Array> {
  const reader = source.getReader();
  const encoder = new TextEncoder();
  let isLeft = false;
  return new ReadableStream<Uint8Array>(
    {
      start(controller) {
        const send = (text: string): boolean => {
          if (text && !isLeft) controller.enqueue(encoder.encode(text));
          return isLeft || Number(controller.desiredSize) > 0;
        };
        waitUntil(
          pump(reader, relay, send).finally(() => {
            if (!isLeft) controller.close();
            return finish(reader);
          }),
        );
      },
      cancel() {
        isLeft = true;
        setTimeout(() => stop(reader), LINGER_MS);
      },
    },
    new ByteLengthQueuingStrategy({ highWaterMark: HELD_MAX_BYTES }),
  );
}

/** A connection is kept for the next call only if its answer was read to the end. */
async function finish(reader: ReadableStreamDefaultReader): Promise<void> {
  const timer = setTimeout(() => stop(reader), LINGER_MS);
  await reader.read().catch(() => {});
  clearTimeout(timer);
  await stop(reader);
}
