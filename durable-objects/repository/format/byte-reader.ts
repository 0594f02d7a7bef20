/** Bytes from a stream, for a parser that has to see some before it knows how many it takes. */
export class ByteReader {
  /** How many bytes have been skipped. */
  position = 0;
  readonly #source: AsyncIterator<Uint8Array> | Iterator<Uint8Array>;
  #held: Buffer = Buffer.alloc(0);
  #hasEnded = false;

  constructor(chunks: Iterable<Uint8Array> | AsyncIterable<Uint8Array>) {
    this.#source = Symbol.asyncIterator in chunks ? chunks[Symbol.asyncIterator]() : chunks[Symbol.iterator]();
  }

  /** At least that many bytes, unless the stream ends first. What it gives stays valid. */
  peek(bytes: number): Buffer | Promise<Buffer> {
    return this.#held.length >= bytes || this.#hasEnded ? this.#held : this.#fill(bytes);
  }

  skip(bytes: number): void {
    this.#held = this.#held.subarray(bytes);
    this.position += bytes;
  }

  /** All that is left, as it comes. */
  async *rest(): AsyncGenerator<Uint8Array> {
    for (let chunk = await this.peek(1); chunk.length > 0; chunk = await this.peek(1)) {
      this.skip(chunk.length);
      yield chunk;
    }
  }

  async #fill(bytes: number): Promise<Buffer> {
    const chunks: Uint8Array[] = this.#held.length > 0 ? [this.#held] : [];
    // Half as much again, or a parser that asks a little further each time would have all of it copied each time.
    const wanted = Math.max(bytes, this.#held.length * 1.5);
    for (let total = this.#held.length; total < wanted && !this.#hasEnded; ) {
      const next = await this.#source.next();
      if (next.done) this.#hasEnded = true;
      else total += (chunks[chunks.push(next.value) - 1] as Uint8Array).length;
    }
    const [only] = chunks;
    this.#held =
      only && chunks.length === 1 ? Buffer.from(only.buffer, only.byteOffset, only.length) : Buffer.concat(chunks);
    return this.#held;
  }
}
