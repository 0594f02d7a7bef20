import { createReadStream } from "node:fs";
import type { Readable } from "node:stream";
import { messageOf, refuse } from "../core/errors.ts";
import { formatBytes, REQUEST_MAX_BYTES } from "../core/limits.ts";

/** Stops at what no request could carry. */
export async function readBytes(source: Readable, sourceName: string, maxBytes = REQUEST_MAX_BYTES): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let bytes = 0;
  for await (const chunk of source) {
    chunks.push(chunk);
    bytes += chunk.length;
    if (bytes > maxBytes) {
      refuse("too_large", `${sourceName} holds more than ${formatBytes(maxBytes)}, the limit of a request.`);
    }
  }
  return Buffer.concat(chunks);
}

/** Reads UTF-8, without a byte-order mark. */
export async function readText(source: Readable, sourceName: string): Promise<string> {
  const bytes = await readBytes(source, sourceName);
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch {
    return refuse("invalid_request", `${sourceName} is not UTF-8 text. Convert it to UTF-8 first.`);
  }
}

/** `source` is JSON, `@FILE`, or `-` for stdin. */
export async function readJson(source: string | undefined, name: string): Promise<unknown> {
  if (source === undefined) return undefined;
  const text = await textOf(source, name);
  try {
    return JSON.parse(text);
  } catch (error) {
    return refuse(
      "invalid_json",
      `${name} is not JSON: ${messageOf(error)}. Quote it, as in '{"name": "Ada"}', or give @FILE or - for stdin.`,
    );
  }
}

export async function textOf(source: string, name: string): Promise<string> {
  if (source === "-") return readText(process.stdin, name);
  return source.startsWith("@") ? readText(createReadStream(source.slice(1)), source.slice(1)) : source;
}
