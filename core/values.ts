// Users' values travel and rest as JSON text, which the platform does not take apart. A large one is a reference,
// `@BYTES:NAME`, to an object in R2. One that the engine built around a reference is `#` and a JSON array of pieces,
// each text or a reference, which give its JSON when joined. No JSON text starts with either mark.

export type StoredValue = string;

export interface BlobReference {
  name: string;
  bytes: number;
}

export function referTo({ name, bytes }: BlobReference): StoredValue {
  return `@${bytes}:${name}`;
}

export function isInline(value: StoredValue): boolean {
  return value[0] !== "@" && value[0] !== "#";
}

export function blobOf(piece: string): BlobReference | undefined {
  if (!piece.startsWith("@")) return undefined;
  const colon = piece.indexOf(":");
  return { bytes: Number(piece.slice(1, colon)), name: piece.slice(colon + 1) };
}

export function piecesOf(value: StoredValue): string[] {
  return value.startsWith("#") ? JSON.parse(value.slice(1)) : [value];
}

export function blobsOf(value: StoredValue): BlobReference[] {
  return isInline(value) ? [] : piecesOf(value).flatMap((piece) => blobOf(piece) ?? []);
}

/** An object with these values as its properties, leaving out those that are undefined. */
export function objectOf(properties: Record<string, StoredValue | undefined>): StoredValue {
  const pieces = ["{"];
  for (const [name, value] of Object.entries(properties)) {
    if (value !== undefined) pieces.push(`${pieces.length > 1 ? "," : ""}${JSON.stringify(name)}:`, ...piecesOf(value));
  }
  pieces.push("}");
  return pieces.some(blobOf) ? `#${JSON.stringify(pieces)}` : pieces.join("");
}

export async function textOf(value: StoredValue, read: (blob: BlobReference) => Promise<string>): Promise<string> {
  let text = "";
  for (const piece of piecesOf(value)) {
    const blob = blobOf(piece);
    text += blob ? await read(blob) : piece;
  }
  return text;
}
