// What every harness and model provider takes as a tool's name and schema.
import { z } from "zod";
import { sha256Hex } from "../../../../core/ids.ts";

/** Providers take 64, and a harness puts up to 16 of its own in front. */
const NAME_MAX_CHARACTERS = 48;
const HASH_CHARACTERS = 8;

/** Some harnesses turn a dash or a dot into an underscore, so those would not keep two names apart. */
const PLAIN = /^[a-z\d]+(_[a-z\d]+)*$/i;

/** It depends on these two alone, so it never comes to mean another tool when a list changes. */
export function toolNameOf(connection: string, action: string): string {
  const plain = `${connection}__${action}`;
  if (PLAIN.test(connection) && PLAIN.test(action) && plain.length <= NAME_MAX_CHARACTERS) return plain;
  const safe = (text: string): string => text.replace(/[^a-z\d]+/gi, "_");
  const start = `${safe(connection).slice(0, 16)}__${safe(action)}`.slice(0, NAME_MAX_CHARACTERS - HASH_CHARACTERS - 1);
  return `${start}_${sha256Hex(JSON.stringify([connection, action])).slice(0, HASH_CHARACTERS)}`;
}

const absent = z.never().optional();

const Portable = z.looseObject({
  type: z.literal("object"),
  properties: z.record(z.string().regex(/^[\w.-]{1,64}$/), z.looseObject({})).optional(),
  required: z.array(z.string()).optional(),
  ...Object.fromEntries(["anyOf", "oneOf", "allOf", "not", "enum", "$ref"].map((keyword) => [keyword, absent])),
});

/** A provider that refuses one tool's schema refuses the whole request. */
export const isPortable = (schema: Record<string, unknown>): boolean => Portable.safeParse(schema).success;
