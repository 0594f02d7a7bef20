// Users' values travel and rest as JSON text, which the platform does not take apart. A large one is a
// reference, `@BYTES:NAME`, to an object in R2. No JSON text starts with "@".

export type StoredValue = string;

export interface BlobReference {
  name: string;
  bytes: number;
}

export function referTo({ name, bytes }: BlobReference): StoredValue {
  return `@${bytes}:${name}`;
}

export function blobOf(value: StoredValue): BlobReference | undefined {
  if (!value.startsWith("@")) return undefined;
  const colon = value.indexOf(":");
  return { bytes: Number(value.slice(1, colon)), name: value.slice(colon + 1) };
}
