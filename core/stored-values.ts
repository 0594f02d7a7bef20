import { refuse } from "./errors.ts";
import type { Placement, PlacementEnv } from "./placement.ts";
import { type StoredValue, textOf } from "./values.ts";

type Store = Pick<Placement<PlacementEnv>, "bucket" | "key">;

export async function storedObject(store: Store, area: "bundles" | "values", name: string): Promise<R2ObjectBody> {
  const object = await store.bucket().get(store.key(area, name));
  return object ?? refuse("not_found", `The project's storage no longer has ${area}/${name}.`);
}

/** A value's JSON, from wherever its pieces are. */
export function loadText(store: Store, value: StoredValue): Promise<string> {
  return textOf(value, async ({ name }) => (await storedObject(store, "values", name)).text());
}
