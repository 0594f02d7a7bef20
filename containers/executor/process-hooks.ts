// Many attempts share one process. What would act on the whole process acts on the attempt that did it.
import { writeSync } from "node:fs";
import { formatWithOptions } from "node:util";
import type { Attempt } from "../../core/executor/attempt.ts";
import type { LogLevel } from "../../core/executor/tracer.ts";
import { INSPECT_OPTIONS } from "./node-runtime.ts";

const CONSOLE_LEVELS = { debug: "debug", log: "info", info: "info", warn: "warn", error: "error" } as const;

class ProcessExitError extends Error {}

export function hookProcess(current: () => Attempt | undefined, isCurrentAlone: () => boolean): void {
  for (const [method, level] of Object.entries(CONSOLE_LEVELS)) {
    Reflect.set(console, method, (...args: unknown[]) =>
      current()?.log(level, formatWithOptions(INSPECT_OPTIONS, ...args)),
    );
  }
  captureStream(process.stdout, "info", current);
  captureStream(process.stderr, "error", current);

  const exit = process.exit.bind(process);
  process.exit = (code) => {
    const running = current() ?? exit(code);
    const error = new ProcessExitError(`The step exited its process, by calling process.exit(${code ?? ""}).`);
    running.stop(error);
    throw error;
  };
  process.chdir = () => {
    throw new Error(
      "Runs share their process, so a step cannot change its folder. Use full paths, or a subprocess's cwd.",
    );
  };
  process.on("uncaughtException", (error, origin) => {
    const running = current();
    // A promise knows who made it. A callback runs as whoever made its timer or socket, which several runs may share.
    const isCertain = origin === "unhandledRejection" || error instanceof ProcessExitError || isCurrentAlone();
    if (running && isCertain) running.stop(error);
    else crash(error, exit);
  });
}

function captureStream(stream: NodeJS.WriteStream, level: LogLevel, current: () => Attempt | undefined): void {
  stream.write = (chunk: string | Uint8Array, ...rest: unknown[]): boolean => {
    current()?.write(level, chunk);
    const done = rest.at(-1);
    if (typeof done === "function") process.nextTick(done);
    return true;
  };
}

function crash(error: unknown, exit: (code: number) => never): never {
  writeSync(2, `${error instanceof Error ? `${error.name}: ${error.message}` : String(error)}\n`);
  exit(1);
}
