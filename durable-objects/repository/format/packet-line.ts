// Git's framing on the wire: four hex digits of length, which count themselves, and then that much data.
import { refuse } from "../../../core/errors.ts";
import type { ByteReader } from "./byte-reader.ts";

export const FLUSH = "0000";
export const DELIMITER = "0001";
const LENGTH_BYTES = 4;
const PACKET_MAX_BYTES = 65_520;

export const BAND = { data: 1, progress: 2, error: 3 } as const;

const lengthOf = (dataBytes: number): string => (dataBytes + LENGTH_BYTES).toString(16).padStart(LENGTH_BYTES, "0");

export function packetLine(text: string): string {
  return `${lengthOf(Buffer.byteLength(text) + 1)}${text}\n`;
}

export function* inBand(band: keyof typeof BAND, data: Uint8Array): Generator<Uint8Array> {
  const most = PACKET_MAX_BYTES - LENGTH_BYTES - 1;
  for (let from = 0; from < data.length; from += most) {
    const piece = data.subarray(from, from + most);
    yield Buffer.from(lengthOf(piece.length + 1) + String.fromCharCode(BAND[band]));
    yield piece;
  }
}

const utf8 = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true });

/** A packet's data, or a mark, or undefined at the end of the stream. */
export async function readFrame(
  reader: ByteReader,
  fail: (fault: string) => never,
): Promise<Buffer | string | undefined> {
  const head = await reader.peek(LENGTH_BYTES);
  if (head.length === 0) return undefined;
  const mark = head.toString("latin1", 0, LENGTH_BYTES);
  const length = /^[0-9a-f]{4}$/i.test(mark) ? Number.parseInt(mark, 16) : Number.NaN;
  if (mark === FLUSH || mark === DELIMITER) {
    reader.skip(LENGTH_BYTES);
    return mark;
  }
  if (!(length >= LENGTH_BYTES && length <= PACKET_MAX_BYTES))
    fail(`is not in git's format: ${JSON.stringify(mark)} is no length of a line`);
  const packet = await reader.peek(length);
  if (packet.length < length) fail("is cut off in the middle of a line");
  reader.skip(length);
  return packet.subarray(LENGTH_BYTES, length);
}

/** A line without its line break, or a mark, or undefined at the end of the request. */
export async function readPacket(reader: ByteReader): Promise<{ line: string } | { mark: string } | undefined> {
  const frame = await readFrame(reader, (fault) => refuse("invalid_request", `The request ${fault}.`));
  if (frame === undefined) return undefined;
  if (typeof frame === "string") return { mark: frame };
  try {
    return { line: utf8.decode(frame).replace(/\n$/, "") };
  } catch {
    refuse("invalid_request", "A line of the request is not UTF-8. The names of branches and tags must be.");
  }
}
