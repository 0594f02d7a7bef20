/** `Data` is bytes, or their base64. */
export type ContentBlock<Data = string> =
  | { type: "text"; text: string }
  | { type: "image" | "audio"; data: Data; mimeType: string }
  | { type: "resource"; resource: { uri: string; mimeType?: string } & ({ text: string } | { blob: Data }) }
  | { type: "resource_link"; uri: string; name: string; description?: string; mimeType?: string };

export type ToolContent = { toolContent: ContentBlock[] };

type Given = ContentBlock<string | Uint8Array>;

const base64Of = (data: string | Uint8Array): string =>
  typeof data === "string" ? data : Buffer.from(data).toString("base64");

function blockOf(given: string | Given): ContentBlock {
  if (typeof given === "string") return { type: "text", text: given };
  if ("data" in given) return { ...given, data: base64Of(given.data) };
  if (given.type !== "resource") return given;
  const { resource } = given;
  return { ...given, resource: "blob" in resource ? { ...resource, blob: base64Of(resource.blob) } : resource };
}

/** A last step's result that an MCP client gets as text, images, audio or resources, in place of JSON. */
export function toolContent(...blocks: (string | Given)[]): ToolContent {
  return { toolContent: blocks.map(blockOf) };
}
