/** With its byte-order mark. null for what an editor could not give back as it was. */
export function editableTextOf(bytes: Uint8Array, maxBytes: number): string | null {
  if (bytes.length > maxBytes || bytes.includes(0)) return null;
  try {
    return new TextDecoder("utf-8", { fatal: true, ignoreBOM: true }).decode(bytes);
  } catch {
    return null;
  }
}
