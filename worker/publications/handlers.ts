import { randomBytes } from "node:crypto";
import { and, eq, gt, type SQL, sql } from "drizzle-orm";
import { type AuditEntry, auditEntry, insertAudit } from "../../core/audit.ts";
import type { Caller } from "../../core/caller.ts";
import { query } from "../../core/database.ts";
import { scopeOf } from "../../core/documents/paths.ts";
import { refuse } from "../../core/errors.ts";
import { newId, sha256Hex } from "../../core/ids.ts";
import { toPage } from "../../core/operations/contract.ts";
import { GUESTS_MAX_COUNT, type PublicationView } from "../../core/operations/publications.ts";
import { publicationLinks, publications } from "../../core/schema/region-documents.ts";
import type { Env } from "../../durable-objects/env.ts";
import { refuseUnknownDocument } from "../access/authorize.ts";
import { actorOf } from "../access/principal.ts";
import { listDocuments } from "../documents/namespace.ts";
import { isInScope } from "../documents/rows.ts";
import type { Handlers, ProjectContext } from "../operations/handler.ts";
import { contentUrl, entryOf, handoverUrl, isFolder, mayReadAll, type Publication } from "./links.ts";

interface NewLink {
  row: typeof publicationLinks.$inferSelect;
  url: string;
}

const newSecret = (): string => randomBytes(32).toString("base64url");

function newLink(env: Env, { projectId, id, path }: Publication, guestName: string | null): NewLink {
  const secret = newSecret();
  const row = { projectId, publicationId: id, id: newId("gst"), secretHash: sha256Hex(secret), guestName };
  return { row, url: contentUrl(env, projectId, secret, entryOf(path)) };
}

function viewOf(env: Env, publication: Publication): Omit<PublicationView, "guests"> {
  const { id, path, audience, publisher, createdAtMs, expiresAtMs } = publication;
  return {
    id,
    path,
    audience,
    url: audience === "members" ? handoverUrl(env, publication, entryOf(path)) : null,
    createdBy: (JSON.parse(publisher) as Caller).id,
    createdAt: new Date(createdAtMs).toISOString(),
    expiresAt: expiresAtMs === null ? null : new Date(expiresAtMs).toISOString(),
  };
}

/** The document of that name, or else the folder, if the caller may read all of it. */
async function publishable({ project, principal: { access } }: ProjectContext, name: string): Promise<string> {
  for (const path of (isFolder(name) ? [name] : [name, `${name}/`]).filter((path) => mayReadAll(access, path))) {
    const [first] = (await listDocuments(project, scopeOf(access, path), { limit: 1 })).items;
    if (first && (isFolder(path) || first.path === name)) return path;
  }
  refuseUnknownDocument(name);
}

function isVisible({ project, principal }: ProjectContext): SQL | undefined {
  const isReadable = isInScope(sql`${publications.path}`, scopeOf(principal.access));
  return and(eq(publications.projectId, project.projectId), isReadable);
}

async function find(context: ProjectContext, id: string): Promise<Publication> {
  const isIt = and(isVisible(context), eq(publications.id, id));
  const [publication] = await query(context.project.database().select().from(publications).where(isIt));
  return publication ?? refuse("not_found", `There is no publication "${id}" that you have access to.`);
}

function isLinkOf({ projectId, id }: Publication): SQL | undefined {
  return and(eq(publicationLinks.projectId, projectId), eq(publicationLinks.publicationId, id));
}

function entryFor({ principal }: ProjectContext, verb: string, { id, path }: Publication, more?: object): AuditEntry {
  return auditEntry(actorOf(principal), `publication.${verb}`, id, { path, ...more });
}

export const publicationHandlers: Handlers<"publications"> = {
  create: async ({ projectId, path, audience, guests, expiresAt }, context) => {
    const { env, project, principal } = context;
    if (guests.length > 0 && audience !== "guests") refuse("invalid_request", 'guests needs the audience "guests".');
    const expiresAtMs = expiresAt ? Date.parse(expiresAt) : null;
    if (expiresAtMs !== null && expiresAtMs <= Date.now()) refuse("invalid_request", "expiresAt is in the past.");
    const publication: Publication = {
      projectId,
      id: newId("pub"),
      path: await publishable(context, path),
      audience,
      publisher: JSON.stringify(principal.caller),
      passKey: newSecret(),
      createdAtMs: Date.now(),
      expiresAtMs,
    };
    const links = (audience === "anyone" ? [null] : guests).map((name) => newLink(env, publication, name));
    const database = project.database();
    const entry = entryFor(context, "created", publication, { audience, guests, expiresAt });
    await query(
      database.batch([
        database.insert(publications).values(publication),
        ...(links.length > 0 ? [database.insert(publicationLinks).values(links.map(({ row }) => row))] : []),
        insertAudit(database, projectId, [entry]),
      ]),
    );
    return {
      ...viewOf(env, publication),
      ...(audience === "anyone" && { url: links[0]?.url }),
      guests: links.flatMap(({ row: { id, guestName: name }, url }) => (name === null ? [] : { id, name, url })),
    };
  },

  list: async ({ limit, cursor = "" }, context) => {
    const guests = sql<PublicationView["guests"]>`(
      SELECT coalesce(json_agg(json_build_object('id', link.id, 'name', guest_name) ORDER BY guest_name), '[]')
      FROM ${publicationLinks} link WHERE guest_name IS NOT NULL
        AND link.project_id = publications.project_id AND link.publication_id = publications.id)`;
    const rows = await query(
      context.project
        .database()
        .select({ publication: publications, guests })
        .from(publications)
        .where(and(isVisible(context), gt(publications.id, cursor)))
        .orderBy(publications.id)
        .limit(limit + 1),
    );
    const views = rows.map(({ publication, guests }) => ({ ...viewOf(context.env, publication), guests }));
    return toPage(views, limit, ({ id }) => id);
  },

  delete: async ({ projectId, publicationId: id }, context) => {
    const publication = await find(context, id);
    const database = context.project.database();
    await query(
      database.batch([
        database.delete(publications).where(and(eq(publications.projectId, projectId), eq(publications.id, id))),
        database.delete(publicationLinks).where(isLinkOf(publication)),
        insertAudit(database, projectId, [entryFor(context, "revoked", publication)]),
      ]),
    );
    return { id };
  },

  addGuest: async ({ projectId, publicationId, name }, context) => {
    const publication = await find(context, publicationId);
    if (publication.audience !== "guests")
      refuse("wrong_state", `${publicationId} is for ${publication.audience}. Publish it for guests as well.`);
    // A link lasts as long as its publisher's access, so anyone else could make one that outlasts their own.
    if (viewOf(context.env, publication).createdBy !== context.principal.caller.id)
      refuse("forbidden", "Only its publisher adds guests to a publication. Publish it yourself.");
    const database = context.project.database();
    if ((await query(database.$count(publicationLinks, isLinkOf(publication)))) >= GUESTS_MAX_COUNT)
      refuse("too_large", `A publication has at most ${GUESTS_MAX_COUNT} guests. Publish it again for more.`);
    const { row, url } = newLink(context.env, publication, name);
    const entry = entryFor(context, "guest_added", publication, { guestId: row.id, name });
    await query(
      database.batch([database.insert(publicationLinks).values(row), insertAudit(database, projectId, [entry])]),
    );
    return { id: row.id, name, url };
  },

  deleteGuest: async ({ projectId, publicationId, guestId }, context) => {
    const publication = await find(context, publicationId);
    const database = context.project.database();
    const isGuest = and(isLinkOf(publication), eq(publicationLinks.id, guestId));
    const [link] = await query(database.select().from(publicationLinks).where(isGuest));
    if (!link?.guestName) refuse("not_found", `${publicationId} has no guest "${guestId}".`);
    const entry = entryFor(context, "guest_revoked", publication, { guestId, name: link.guestName });
    await query(
      database.batch([database.delete(publicationLinks).where(isGuest), insertAudit(database, projectId, [entry])]),
    );
    return { id: guestId };
  },
};
