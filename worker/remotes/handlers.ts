import { orNull, unwrap } from "../../core/errors.ts";
import { actorOf } from "../access/principal.ts";
import type { Handlers } from "../operations/handler.ts";
import { getImport, importFromBundle, importFromUrl } from "./imports.ts";
import { getRemote, linkRemote, pushWorkBranch, syncRemote } from "./remotes.ts";

export const remoteHandlers: Handlers<"remote"> = {
  get: (_, context) => getRemote(context),
  status: async (_, context) => {
    const [remote, latestImport] = await Promise.all([orNull(getRemote(context)), orNull(getImport(context, 0))]);
    return { remote, latestImport };
  },
  link: (input, context) => linkRemote(context, input),
  unlink: async (_, { project, principal }) => unwrap(await project.repository().unlink(actorOf(principal))),
  sync: (_, context) => syncRemote(context),
  pushBranch: (input, context) => pushWorkBranch(context, input),
};

export const importHandlers: Handlers<"imports"> = {
  fromUrl: (input, context) => importFromUrl(context, input),
  fromBundle: (input, context) => importFromBundle(context, input),
  get: ({ waitMs }, context) => getImport(context, waitMs),
};
