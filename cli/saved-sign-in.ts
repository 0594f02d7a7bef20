// What `foldwork login` leaves for the other commands: a token, beside the one URL that it may be sent to.
import { rmSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { z } from "zod";
import { readState, writeState } from "./state-file.ts";

const SavedSignIn = z.object({ version: z.literal(1), url: z.url(), tokenId: z.string(), token: z.string() });
export type SavedSignIn = z.infer<typeof SavedSignIn>;

function path(): string {
  return join(process.env.XDG_CONFIG_HOME || join(homedir(), ".config"), "foldwork", "sign-in.json");
}

export const readSignIn = (): SavedSignIn | undefined => readState(path(), SavedSignIn);
export const saveSignIn = (signIn: SavedSignIn): void => writeState(path(), signIn);
export const deleteSignIn = (): void => rmSync(path(), { force: true });
