import { createHook } from "node:async_hooks";
import { Socket } from "node:net";
import type { IoWatch } from "../../core/executor/runtime.ts";

/**
 * The channel and stderr are pipes that are always open, and a subprocess is listed by itself besides its pipes. An
 * immediate is over before anyone could wait for it.
 */
const NEVER_AWAITED = new Set(["PipeWrap", "Immediate"]);

export const nodeIoWatch: IoWatch = {
  onStart: (listener) => {
    // Hooks on promises would slow every step in the process.
    const options = { init: (_: number, type: string) => type === "PROMISE" || listener(), trackPromises: false };
    createHook(options).enable();
    // A request over a connection that was kept open makes no async resource.
    Socket.prototype.write = new Proxy(Socket.prototype.write, {
      apply: (write, socket, args) => {
        listener();
        return Reflect.apply(write, socket, args);
      },
    });
  },
  isPending: () => process.getActiveResourcesInfo().some((type) => !NEVER_AWAITED.has(type)),
};
