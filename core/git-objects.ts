import { createHash } from "node:crypto";

export type ObjectType = "commit" | "tree" | "blob" | "tag";

export function objectId(type: ObjectType, content: Uint8Array): string {
  return createHash("sha1").update(`${type} ${content.length}\0`).update(content).digest("hex");
}

export const EMPTY_TREE_ID = objectId("tree", new Uint8Array());

export function isObjectId(text: string): boolean {
  return /^[0-9a-f]{40}$/i.test(text);
}
