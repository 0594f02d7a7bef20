// The containers of a host, by name. A name has at most one container that has not exited.
import { refuse } from "../../../core/errors.ts";
import type { Container } from "./container.ts";

interface Entry {
  started: Promise<Container>;
  /** Settles once the name is free again, also after a failed start. */
  freed: Promise<void>;
  isStopping: boolean;
}

export class Containers {
  readonly #entries = new Map<string, Entry>();
  readonly #removals = new Set<Promise<void>>();
  #isClosed = false;

  async running(name: string): Promise<Container | undefined> {
    const entry = this.#entries.get(name);
    return entry?.isStopping ? undefined : entry?.started.catch(() => undefined);
  }

  async ensure(name: string, start: () => Promise<Container>): Promise<Container> {
    while (this.#entries.get(name)?.isStopping) await this.exit(name);
    if (this.#isClosed) refuse("unavailable", "The server is stopping.");
    return (this.#entries.get(name) ?? this.#add(name, start())).started;
  }

  async exit(name: string): Promise<void> {
    await this.#entries.get(name)?.freed;
  }

  async destroy(name: string): Promise<void> {
    const entry = this.#entries.get(name);
    if (!entry) return;
    entry.isStopping = true;
    const container = await entry.started.catch(() => undefined);
    container?.kill();
    await container?.removed;
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    await Promise.all([...this.#entries.keys()].map((name) => this.destroy(name)));
    await Promise.all(this.#removals);
  }

  #add(name: string, started: Promise<Container>): Entry {
    const container = started.catch(() => undefined);
    const freed = container.then((found) => found?.exited).then(() => void this.#entries.delete(name));
    const removed = container.then((found) => found?.removed).then(() => void this.#removals.delete(removed));
    const entry = { started, freed, isStopping: false };
    this.#entries.set(name, entry);
    this.#removals.add(removed);
    return entry;
  }
}
