// Imports, for the handlers here and for those of a code host.
import { unwrap } from "../../core/errors.ts";
import type { ImportView } from "../../core/operations/remotes.ts";
import { byteStream } from "../../durable-objects/repository/streams.ts";
import { forgetAccess } from "../access/principal.ts";
import type { ProjectContext } from "../operations/handler.ts";
import { type Source, withDestination } from "./destination.ts";
import { checkMayLink, syncerOf } from "./remotes.ts";

export async function getImport({ project }: ProjectContext, waitMs: number): Promise<ImportView> {
  const view = unwrap(await project.repository().latestImport(waitMs));
  // It may have brought roles.
  if (view.status === "completed") forgetAccess(project.projectId);
  return view;
}

export async function importFromUrl(
  context: ProjectContext,
  { url, connection, link, waitMs }: Source & { link: boolean; waitMs: number },
): Promise<ImportView> {
  const importer = syncerOf(context);
  if (link) checkMayLink(context);
  await withDestination(context, { url, connection }, "fetch", async (destination) => {
    const linked = link ? { url: destination.url, connection } : undefined;
    unwrap(await context.project.repository().importUrl(destination, linked, importer));
  });
  return getImport(context, waitMs);
}

export async function importFromBundle(
  context: ProjectContext,
  { body, waitMs }: { body: AsyncIterable<Uint8Array>; waitMs: number },
): Promise<ImportView> {
  unwrap(await context.project.repository().importBundle(byteStream(body), syncerOf(context)));
  return getImport(context, waitMs);
}
