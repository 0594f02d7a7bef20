import { messageOf } from "../../core/errors.ts";
import { type ClientOptions, createClient } from "../../sdk/client/index.ts";
import { describeLeft, resealToEnd } from "../reseal.ts";
import type { DataFolder } from "./data-folder.ts";

/** The server holds both keys, so it serves on whether or not this succeeds. */
export async function finishRotation(
  server: ClientOptions,
  folder: DataFolder,
  report: (message: string) => void,
): Promise<void> {
  report("Replacing the master key");
  try {
    const total = await resealToEnd(createClient(server));
    if (total.left.length > 0) throw new Error(describeLeft(total));
    await folder.retirePreviousKey();
    report(`The master key is replaced, and the old one is no longer needed. Values resealed: ${total.resealed}.`);
  } catch (error) {
    console.error(`warning: The old master key is still needed; the next start tries again. ${messageOf(error)}`);
  }
}
