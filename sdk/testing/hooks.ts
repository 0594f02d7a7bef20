// A test's process holds many engines, and code of its own. The SDK's host and the console reach an engine only from
// inside one of its steps.
import { AsyncLocalStorage } from "node:async_hooks";
import { format } from "node:util";
import { BUNDLE_HOST, type BundleHost } from "../../core/bundle.ts";
import type { Attempt } from "../../core/executor/attempt.ts";

interface Working {
  host: BundleHost;
  attempt(): Attempt | undefined;
}

const working = new AsyncLocalStorage<Working>();
const hooked = new WeakSet<object>();

export function hookGlobals(): void {
  Object.defineProperty(globalThis, BUNDLE_HOST, { configurable: true, get: () => working.getStore()?.host });
  if (hooked.has(console)) return;
  hooked.add(console);
  for (const method of ["debug", "log", "info", "warn", "error"] as const) {
    const print = console[method].bind(console);
    console[method] = (...args): void => {
      const attempt = working.getStore()?.attempt();
      if (attempt) attempt.log(method === "log" ? "info" : method, format(...args));
      else print(...args);
    };
  }
}

export function within(engine: Working, callback: () => void): void {
  working.run(engine, callback);
}
