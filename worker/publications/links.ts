// An address on the content origin is /PROJECT/KEY/PATH. The key is a link's secret, or a member's pass. It is in the
// path, and no cookie, because a sandboxed page has no origin of its own and sends no cookie for its images and scripts.
import { createHmac, timingSafeEqual } from "node:crypto";
import type { Access } from "../../core/access/access.ts";
import { covers, isStored } from "../../core/documents/paths.ts";
import type { publications } from "../../core/schema/region-documents.ts";
import type { Env } from "../../durable-objects/env.ts";

export type Publication = typeof publications.$inferSelect;

/** An older pass sends its browser to the API's origin for a new one. */
const PASS_LIFETIME_MS = 15 * 60_000;

export const HANDOVER_PATH = "/publications";

/** What the router is given in place of the path of any request to the content origin. */
export const CONTENT_ROUTE = "/content";

const hostOf = (url: string): string | undefined => url.split("/", 3)[2];

export function isForContent(request: Request, env: Env): boolean {
  return hostOf(request.url) === hostOf(env.CONTENT_URL);
}

export const isFolder = (path: string): boolean => path.endsWith("/");

export function mayReadAll(access: Access, path: string): boolean {
  const rules = isStored(path) ? access.store : access.program;
  return rules.some((rule) => covers(rule, { path, isTree: isFolder(path) }));
}

export const encodePath = (path: string): string => path.split("/").map(encodeURIComponent).join("/");

/** What follows the key in a publication's own address: nothing for a folder, and a document's name. */
export const entryOf = (path: string): string => path.slice(path.lastIndexOf("/") + 1);

export function contentUrl(env: Env, projectId: string, key: string, rest: string): string {
  return `${env.CONTENT_URL}/${projectId}/${key}/${encodePath(rest)}`;
}

export function handoverUrl(env: Env, { projectId, id }: Publication, rest: string): string {
  return `${env.PUBLIC_URL}${HANDOVER_PATH}/${projectId}/${id}/${encodePath(rest)}`;
}

/** Names a member, whose membership is checked again each time that it is used. */
export interface Pass {
  publicationId: string;
  memberId: string;
  expiresAtMs: number;
}

function signed({ passKey }: Publication, { publicationId, memberId, expiresAtMs }: Pass): string {
  const claims = `${publicationId}.${memberId}.${expiresAtMs}`;
  return `${claims}.${createHmac("sha256", passKey).update(claims).digest("base64url")}`;
}

export function newPass(publication: Publication, memberId: string): string {
  return signed(publication, { publicationId: publication.id, memberId, expiresAtMs: Date.now() + PASS_LIFETIME_MS });
}

/** What a key claims, if it has the form of a pass. */
export function claimsOf(key: string): Pass | undefined {
  const [, publicationId, memberId, expiresAtMs] = /^(pub_\w+)\.(\w+)\.(\d{1,15})\.[\w-]+$/.exec(key) ?? [];
  return publicationId && memberId ? { publicationId, memberId, expiresAtMs: Number(expiresAtMs) } : undefined;
}

export function isGenuine(key: string, pass: Pass, publication: Publication): boolean {
  const expected = signed(publication, pass);
  return expected.length === key.length && timingSafeEqual(Buffer.from(expected), Buffer.from(key));
}
