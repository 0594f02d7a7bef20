// Which attachments a model is shown. Any other is only a file.
import { readFile } from "node:fs/promises";
import { MIB } from "../../core/limits.ts";

export const IMAGE_TYPES = ["image/png", "image/jpeg", "image/gif", "image/webp"];
/** Just under Anthropic's 5 MB, once it is in base64. */
const IMAGE_MAX_BYTES = 3.5 * MIB;

export async function imageAt(path: string): Promise<string | undefined> {
  const bytes = await readFile(path).catch(() => undefined);
  return bytes && bytes.length <= IMAGE_MAX_BYTES ? bytes.toString("base64") : undefined;
}
