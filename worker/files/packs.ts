import { orNull, refuse, unwrap } from "../../core/errors.ts";
import { DEFAULT_BRANCH } from "../../core/operations/files.ts";
import { PACKS_ASSET, type Packs } from "../../core/operations/packs.ts";
import type { Env } from "../../durable-objects/env.ts";
import { type Handlers, pageByName } from "../operations/handler.ts";
import type { ProjectHandle } from "../projects/project-handle.ts";
import { commitHandlers } from "./handlers.ts";

async function loadPacks(env: Env): Promise<Map<string, Packs[string]>> {
  const asset = await env.ASSETS.fetch(new URL(PACKS_ASSET, env.PUBLIC_URL));
  return new Map(Object.entries(await asset.json<Packs>()));
}

async function hasFile(project: ProjectHandle, ref: string, path: string): Promise<boolean> {
  const file = await orNull((async () => unwrap(await project.repository().read({ ref, path })))());
  await file?.bytes.cancel();
  return file !== null;
}

export const packHandlers: Handlers<"packs"> = {
  list: async (page, { env }) =>
    pageByName(
      [...(await loadPacks(env))].map(([name, files]) => ({ name, files: Object.keys(files) })),
      page,
    ),

  install: async ({ projectId, name }, context) => {
    const { env, project } = context;
    const packs = await loadPacks(env);
    const all =
      packs.get(name) ?? refuse("not_found", `There is no such pack. There are: ${[...packs.keys()].join(", ")}.`);
    const head = unwrap(await project.repository().list({ ref: DEFAULT_BRANCH, limit: 1 })).commitSha;
    const kept: string[] = [];
    for (const path of Object.keys(all)) if (head && (await hasFile(project, head, path))) kept.push(path);
    const files = Object.fromEntries(Object.entries(all).filter(([path]) => !kept.includes(path)));
    // A file that someone adds meanwhile would be overwritten, so the head must not have moved.
    const commit = { projectId, files, message: `Add the ${name} pack`, branch: DEFAULT_BRANCH, expectedHead: head };
    return { ...(await commitHandlers.create(commit, context)), kept };
  },
};
