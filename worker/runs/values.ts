import { newId } from "../../core/ids.ts";
import { exceedsBytes } from "../../core/json.ts";
import { INLINE_VALUE_MAX_BYTES } from "../../core/limits.ts";
import { loadText } from "../../core/stored-values.ts";
import { blobOf, isInline, referTo, type StoredValue } from "../../core/values.ts";
import type { ProjectHandle } from "../projects/project-handle.ts";

export async function storeInput(project: ProjectHandle, text: string): Promise<StoredValue> {
  if (!exceedsBytes(text, INLINE_VALUE_MAX_BYTES)) return text;
  const name = `inputs/${newId("in")}`;
  const bytes = new TextEncoder().encode(text);
  await project.bucket().put(project.key("values", name), bytes);
  return referTo({ name, bytes: bytes.length });
}

export async function dropInputs(project: ProjectHandle, inputs: StoredValue[]): Promise<void> {
  const keys = inputs.flatMap((input) => blobOf(input) ?? []).map(({ name }) => project.key("values", name));
  if (keys.length > 0) await project.bucket().delete(keys);
}

export async function loadValue(project: ProjectHandle, value: StoredValue): Promise<unknown> {
  return JSON.parse(isInline(value) ? value : await loadText(project, value));
}
