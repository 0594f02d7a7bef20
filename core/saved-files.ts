// Files as editors and shells save them: UTF-8 with or without its mark, or UTF-16 as Windows PowerShell writes it.
import type { z } from "zod";
import { messageOf } from "./errors.ts";
import { describeIssues } from "./issues.ts";

/** Throws for any other encoding. */
export function decodeSaved(bytes: Uint8Array): string {
  const encoding = bytes[0] === 0xff && bytes[1] === 0xfe ? "utf-16le" : "utf-8";
  return new TextDecoder(encoding, { fatal: true, ignoreBOM: false }).decode(bytes);
}

/** `root` names the value in a problem. */
export function parseJsonFile<Value>(
  schema: z.ZodType<Value>,
  bytes: Uint8Array,
  root: string,
): { data?: Value; problem?: string } {
  try {
    const { data, error } = schema.safeParse(JSON.parse(decodeSaved(bytes)));
    return error ? { problem: describeIssues(error.issues, root) } : { data };
  } catch (error) {
    return { problem: `It is not valid JSON in UTF-8: ${messageOf(error)}` };
  }
}
