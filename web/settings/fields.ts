import { textOf } from "../../sdk/react/kit/index.ts";

/** Undefined for a field that was left blank. */
export const optionalOf = (fields: FormData, name: string): string | undefined =>
  textOf(fields, name).trim() || undefined;

export function numberOf(fields: FormData, name: string): number | undefined {
  const text = optionalOf(fields, name);
  return text === undefined ? undefined : Number(text);
}

/** A field with one entry on each line. */
export const linesOf = (fields: FormData, name: string): string[] =>
  textOf(fields, name)
    .split("\n")
    .map((line) => line.trim())
    .filter(Boolean);

export const chosenOf = (fields: FormData, name: string): string[] => fields.getAll(name).map(String);
