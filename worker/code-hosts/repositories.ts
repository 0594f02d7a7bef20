import type { Handlers } from "../operations/handler.ts";
import { reachHost } from "./reach.ts";

export const codeHostHandlers: Handlers<"codeHost"> = {
  repositories: async (input, context) =>
    (await reachHost(context, "codeHost.repositories", input)).host.repositories(input),
};
