/** Work that a flow has asked for and not begun, by the time at which it may begin, and then in the order asked. */
export class Agenda<Host> {
  readonly #entries: { atMs: number; start(host: Host): void }[] = [];
  #nextAtMs: number | undefined;

  get nextAtMs(): number | undefined {
    return this.#nextAtMs;
  }

  add(atMs: number, start: (host: Host) => void): void {
    this.#entries.push({ atMs, start });
    this.#nextAtMs = Math.min(atMs, this.#nextAtMs ?? atMs);
  }

  startDue(nowMs: number, host: Host): void {
    if (this.#nextAtMs === undefined || this.#nextAtMs > nowMs) return;
    const pastDue = this.#entries.sort((a, b) => a.atMs - b.atMs).findIndex(({ atMs }) => atMs > nowMs);
    const due = this.#entries.splice(0, pastDue < 0 ? this.#entries.length : pastDue);
    this.#nextAtMs = this.#entries[0]?.atMs;
    for (const { start } of due) start(host);
  }
}
