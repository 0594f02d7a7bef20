// Values that outlast a reload, and that the tabs of one browser share.
import { useMemo, useSyncExternalStore } from "react";

const PREFIX = "foldwork.1.";

const listeners = new Set<() => void>();
/** What a full or forbidden storage would not take. It lasts as long as the page. */
const unsaved = new Map<string, string>();

function subscribe(listener: () => void): () => void {
  listeners.add(listener);
  addEventListener("storage", listener);
  return () => {
    listeners.delete(listener);
    removeEventListener("storage", listener);
  };
}

function read(key: string): string {
  try {
    return unsaved.get(key) ?? localStorage.getItem(PREFIX + key) ?? "null";
  } catch {
    return "null";
  }
}

/** Null stands for no value. */
export function changeStored<Value>(key: string, change: (value: Value | null) => Value | null): void {
  const json = JSON.stringify(change(JSON.parse(read(key))));
  try {
    if (json === "null" || json === "[]") localStorage.removeItem(PREFIX + key);
    else localStorage.setItem(PREFIX + key, json);
    unsaved.delete(key);
  } catch {
    unsaved.set(key, json);
  }
  for (const listener of listeners) listener();
}

export function useStored<Value>(key: string): Value | null {
  const json = useSyncExternalStore(
    subscribe,
    () => read(key),
    () => "null",
  );
  return useMemo(() => JSON.parse(json), [json]);
}
