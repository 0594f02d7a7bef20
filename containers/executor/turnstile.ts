// A small file that tells the daemon how many jobs an executor has begun, even when the executor is stuck or dead.
// Each side writes its own half and then reads the other's. So once the daemon has closed the turnstile, a job
// past the count that it read is certain never to begin there, and can move to another process without running twice.
import { readSync, writeSync } from "node:fs";

const COUNT_AT = 0;
const CLOSED_AT = 8;

export class Turnstile {
  readonly #fd: number;
  readonly #cell = new Float64Array(1);

  constructor(fd: number) {
    this.#fd = fd;
  }

  /** The executor's side. A job that is turned away must not begin. */
  pass(ordinal: number): boolean {
    this.#write(COUNT_AT, ordinal);
    return this.#read(CLOSED_AT) === 0;
  }

  /** The daemon's side. Gives the last ordinal that may have begun. */
  close(): number {
    this.#write(CLOSED_AT, 1);
    return this.#read(COUNT_AT);
  }

  #write(position: number, value: number): void {
    this.#cell[0] = value;
    writeSync(this.#fd, this.#cell, 0, this.#cell.byteLength, position);
  }

  #read(position: number): number {
    this.#cell[0] = 0;
    readSync(this.#fd, this.#cell, 0, this.#cell.byteLength, position);
    return this.#cell[0];
  }
}
