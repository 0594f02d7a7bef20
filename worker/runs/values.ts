import { invariant } from "../../core/errors.ts";
import { newId } from "../../core/ids.ts";
import { exceedsBytes } from "../../core/json.ts";
import { INLINE_VALUE_MAX_BYTES } from "../../core/limits.ts";
import { blobOf, referTo, type StoredValue } from "../../core/values.ts";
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
  const blob = blobOf(value);
  if (!blob) return JSON.parse(value);
  const object = await project.bucket().get(project.key("values", blob.name));
  invariant(object, `the value ${blob.name} is missing from R2`);
  return object.json();
}
