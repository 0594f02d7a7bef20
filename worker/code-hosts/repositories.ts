import { repositoryOfUrl } from "../../core/connections/github.ts";
import { answer, refuse, unwrap } from "../../core/errors.ts";
import { DEFAULT_BRANCH } from "../../core/operations/files.ts";
import type { Handlers } from "../operations/handler.ts";
import { importFromUrl } from "../remotes/imports.ts";
import { checkMayLink, getRemote, linkRemote, syncRemote } from "../remotes/remotes.ts";
import { reachHost } from "./reach.ts";

export const codeHostHandlers: Handlers<"codeHost"> = {
  repositories: async (input, context) =>
    (await reachHost(context, "codeHost.repositories", input)).host.repositories(input),

  import: async (input, context) => {
    const { host } = await reachHost(context, "codeHost.import", input, { usesGit: true });
    return importFromUrl(context, { ...input, url: (await host.repository(input.repository)).gitUrl });
  },

  // Create, link, push. A repeat finds each part that was done, on the host or here, and goes on from there.
  publish: async (input, context) => {
    const { repository, connection } = input;
    checkMayLink(context);
    const remote = await answer(() => getRemote(context));
    const linked = remote.refusal?.code === "not_found" ? undefined : unwrap(remote);
    const isRepeat =
      linked?.origin === "created" && repositoryOfUrl(linked.url).toLowerCase() === repository.toLowerCase();
    if (linked && !isRepeat) refuse("wrong_state", `The project is linked to ${linked.url}. Unlink that first.`);

    const needs = { usesGit: true, remoteUrl: linked?.url, isNew: !linked };
    const { host, markOf } = await reachHost(context, "codeHost.publish", input, needs);
    const hosted = await (linked ? host.repository(repository) : host.createRepository(input, await markOf()));
    if (hosted.isPrivate !== input.isPrivate)
      refuse("wrong_state", `${repository} is ${hosted.isPrivate ? "private" : "public"}. Change that there first.`);
    // The first branch that is pushed becomes the default one, whatever name the account gives a new repository's.
    const { defaultBranch } =
      linked ?? (await linkRemote(context, { url: hosted.gitUrl, connection, defaultBranch: DEFAULT_BRANCH }));
    return { ...hosted, defaultBranch, synced: await syncRemote(context) };
  },
};
