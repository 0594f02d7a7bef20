import { type FSWatcher, watch } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { scanFolder } from "./scan.ts";

/** An editor's save, or a checkout, is several writes. A folder that never rests is looked at after the longer time. */
const QUIET_MS = 150;
const SETTLE_MAX_MS = 3000;

/** Watches the folders that are deployed, and so not `node_modules`. */
export class FolderChanges {
  readonly #root: string;
  #watchers: FSWatcher[] = [];
  #touched = Promise.withResolvers<void>();
  #touchedAtMs = 0;

  constructor(root: string) {
    this.#root = root;
  }

  /** Text that differs when what would be deployed does. Whatever is saved from now on wakes `next`. */
  look(): string {
    const earlier = this.#watchers;
    this.#watchers = [];
    this.#touched = Promise.withResolvers();
    const touch = (): void => {
      this.#touchedAtMs = Date.now();
      this.#touched.resolve();
    };
    try {
      const { files } = scanFolder(this.#root, (folder) =>
        this.#watchers.push(watch(folder, touch).on("error", touch)),
      );
      return JSON.stringify(files);
    } finally {
      for (const watcher of earlier) watcher.close();
    }
  }

  async next(): Promise<void> {
    await this.#touched.promise;
    const latestMs = Date.now() + SETTLE_MAX_MS;
    while (Date.now() < Math.min(this.#touchedAtMs + QUIET_MS, latestMs)) await sleep(QUIET_MS);
  }
}
