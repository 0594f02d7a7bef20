// Git's delta format: the sizes of the base and the result, then instructions that copy from the base or insert bytes.
import { refuse } from "../../../core/errors.ts";
import { formatBytes } from "../../../core/limits.ts";
import { WHOLE_OBJECT_MAX_BYTES } from "../limits.ts";

function refuseDelta(fault: string): never {
  refuse("invalid_request", `A delta in the pack ${fault}.`);
}

export function refuseLargeDelta(): never {
  refuse(
    "too_large",
    `A file of over ${formatBytes(WHOLE_OBJECT_MAX_BYTES)} came as a delta, or as the base of one. Run: git config core.bigFileThreshold 16m && git repack -adf`,
  );
}

export function applyDelta(base: Uint8Array, delta: Uint8Array): Buffer {
  let at = 0;
  const byte = (): number => delta[at++] ?? refuseDelta("is cut off");
  const size = (): number => {
    let value = 0;
    for (let scale = 1, last = 0x80; last & 0x80; scale *= 0x80) {
      last = byte();
      value += (last & 0x7f) * scale;
    }
    return value;
  };
  /** Each set bit of `present` stands for one byte that follows, lowest first. */
  const sparse = (present: number): number => {
    let value = 0;
    for (let scale = 1; present > 0; present >>= 1, scale *= 0x100) if (present & 1) value += byte() * scale;
    return value;
  };

  if (size() !== base.length) refuseDelta("is for a base of another size");
  const resultSize = size();
  if (!(resultSize <= WHOLE_OBJECT_MAX_BYTES)) refuseLargeDelta();
  const result = Buffer.from(new ArrayBuffer(resultSize));
  let filled = 0;
  while (at < delta.length) {
    const instruction = byte();
    if (instruction === 0) refuseDelta("has an unknown instruction");
    const isCopy = instruction >= 0x80;
    const from = isCopy ? sparse(instruction & 0x0f) : at;
    const length = isCopy ? sparse((instruction >> 4) & 0x07) || 0x10000 : instruction;
    const source = isCopy ? base : delta;
    if (from + length > source.length || filled + length > resultSize) refuseDelta("reaches past the end of its data");
    result.set(source.subarray(from, from + length), filled);
    filled += length;
    if (!isCopy) at += length;
  }
  if (filled < resultSize) refuseDelta("gives less than it declares");
  return result;
}
