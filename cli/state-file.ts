// The small JSON files that the command keeps between two uses.
import { existsSync, readFileSync } from "node:fs";
import { writeFileSync } from "atomically";
import type { z } from "zod";

export function readState<State>(path: string, schema: z.ZodType<State>): State | undefined {
  if (!existsSync(path)) return undefined;
  const text = new TextDecoder().decode(readFileSync(path));
  try {
    return schema.parse(JSON.parse(text));
  } catch (cause) {
    throw new Error(`${path} is damaged, or a newer Foldwork wrote it. Upgrade Foldwork, or delete the file.`, {
      cause,
    });
  }
}

/** A crash leaves the old state or the new one. Creates the folder too. */
export function writeState(path: string, state: { version: number }): void {
  writeFileSync(path, `${JSON.stringify(state)}\n`, { mode: 0o600 });
}
