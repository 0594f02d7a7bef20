import { invariant } from "../../core/errors.ts";

const VERSION_KEY = "schema_version";

export function schemaVersion(storage: DurableObjectStorage): number {
  return storage.kv.get<number>(VERSION_KEY) ?? 0;
}

/** Applies the scripts that this object has not seen. A released script never changes: add another. */
export function migrate(storage: DurableObjectStorage, scripts: readonly string[]): void {
  const version = schemaVersion(storage);
  invariant(version <= scripts.length, `this object's storage is at version ${version}, from a newer Foldwork`);
  if (version === scripts.length) return;
  storage.transactionSync(() => {
    for (const script of scripts.slice(version)) storage.sql.exec(script);
    storage.kv.put(VERSION_KEY, scripts.length);
  });
}
