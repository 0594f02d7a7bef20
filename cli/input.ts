import type { Readable } from "node:stream";
import { refuse } from "../core/errors.ts";
import { formatBytes, REQUEST_MAX_BYTES } from "../core/limits.ts";

/** Reads UTF-8, without a byte-order mark, and stops at what no request could carry. */
export async function readText(source: Readable, sourceName: string): Promise<string> {
  const chunks: Buffer[] = [];
  let bytes = 0;
  for await (const chunk of source) {
    chunks.push(chunk);
    bytes += chunk.length;
    if (bytes > REQUEST_MAX_BYTES) {
      refuse("too_large", `${sourceName} holds more than ${formatBytes(REQUEST_MAX_BYTES)}, the limit of a request.`);
    }
  }
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(Buffer.concat(chunks));
  } catch {
    return refuse("invalid_request", `${sourceName} is not UTF-8 text. Convert it to UTF-8 first.`);
  }
}
