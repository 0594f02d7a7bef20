import { pipeline, Readable } from "node:stream";
import { createInflate } from "node:zlib";
import { KIB } from "../../core/limits.ts";

/** Smaller pieces are gathered up to this, since each chunk of a stream is a message over RPC. */
const CHUNK_BYTES = 64 * KIB;
const READ_MAX_BYTES = 512 * KIB;

export type Chunks = Iterable<Uint8Array> | AsyncIterable<Uint8Array>;

/** The runtime would give a few kilobytes at a time, and each is a turn through every reader. */
export async function* inLargeChunks(stream: ReadableStream<Uint8Array>): AsyncGenerator<Uint8Array> {
  const reader = stream.getReader({ mode: "byob" });
  try {
    for (let bytes = CHUNK_BYTES / 4; ; bytes = Math.min(2 * bytes, READ_MAX_BYTES)) {
      const { value, done } = await reader.readAtLeast(bytes, new Uint8Array(bytes));
      if (value?.length) yield value;
      if (done) return;
    }
  } finally {
    // It repeats the error of a stream that broke, which has been thrown already.
    await reader.cancel().catch(() => {});
  }
}

/** Inflates no further than its reader has asked, however much a small input expands. */
export function inflating(compressed: Chunks): AsyncIterable<Uint8Array> {
  // A failure reaches the reader, through the last stream.
  return pipeline(
    Readable.from(compressed, { objectMode: false }),
    createInflate({ chunkSize: CHUNK_BYTES }),
    () => {},
  );
}

async function* gathered(chunks: Chunks): AsyncGenerator<Uint8Array<ArrayBuffer>, void> {
  let buffer = new Uint8Array(CHUNK_BYTES);
  let filled = 0;
  for await (let rest of chunks) {
    while (rest.length > 0) {
      const piece = rest.subarray(0, CHUNK_BYTES - filled);
      buffer.set(piece, filled);
      filled += piece.length;
      rest = rest.subarray(piece.length);
      if (filled < CHUNK_BYTES) continue;
      yield buffer;
      // SQLite never waits, so a fast reader would otherwise keep every other request out.
      await scheduler.wait(0);
      buffer = new Uint8Array(CHUNK_BYTES);
      filled = 0;
    }
  }
  if (filled > 0) yield buffer.subarray(0, filled);
}

/** The kind of stream that RPC can carry. It takes from `chunks` only when it is read. */
export function byteStream(chunks: Chunks): ReadableStream<Uint8Array> {
  const source = gathered(chunks);
  return new ReadableStream({
    type: "bytes",
    async pull(controller): Promise<void> {
      const next = await source.next();
      if (!next.done) return controller.enqueue(next.value);
      controller.close();
      controller.byobRequest?.respond(0);
    },
    async cancel(): Promise<void> {
      await source.return();
    },
  });
}

/** The runtime carries `rest` itself, without a turn through JavaScript for each piece. */
export function startingWith(start: Uint8Array, rest: ReadableStream<Uint8Array>): ReadableStream<Uint8Array> {
  const { readable, writable } = new IdentityTransformStream();
  const writer = writable.getWriter();
  writer
    .write(start)
    .then(() => {
      writer.releaseLock();
      return rest.pipeTo(writable);
    })
    // The reader has left, or has been given the failure by the pipe.
    .catch(() => rest.cancel().catch(() => {}));
  return readable;
}
