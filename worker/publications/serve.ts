// Publications are served on the content origin, which serves nothing else. A client that chooses its Host chooses only
// between the two: the API's origin never gives a page of a user's, and no address is ever built from that header.
import { and, eq, type SQL, sql } from "drizzle-orm";
import { ALL_ACCESS } from "../../core/access/access.ts";
import { query } from "../../core/database.ts";
import { faultOfPath, scopeOf } from "../../core/documents/paths.ts";
import { ERROR_STATUS, Refusal } from "../../core/errors.ts";
import { sha256Hex } from "../../core/ids.ts";
import { PAGE_MAX_ITEMS } from "../../core/limits.ts";
import { publicationLinks, publications } from "../../core/schema/region-documents.ts";
import type { Env } from "../../durable-objects/env.ts";
import { authenticate } from "../access/authenticate.ts";
import { memberById } from "../access/members.ts";
import { principalOfMember } from "../access/principal.ts";
import { principalOfCaller } from "../access/run-credential.ts";
import { listDocuments, openDocument } from "../documents/namespace.ts";
import type { RequestBody } from "../http/body.ts";
import type { RequestContext } from "../http/route.ts";
import { ProjectHandle } from "../projects/project-handle.ts";
import { signInPath } from "../sign-in/next-path.ts";
import { leaveFor } from "../sign-in/pages/layout.ts";
import {
  claimsOf,
  contentUrl,
  entryOf,
  HANDOVER_PATH,
  handoverUrl,
  isFolder,
  isForContent,
  isGenuine,
  mayReadAll,
  newPass,
  type Publication,
} from "./links.ts";
import { documentPage, folderPage, nothingHere, redirectTo } from "./pages.ts";

interface Address {
  projectId: string;
  key: string;
  rest: string;
}

function addressOf(pathname: string): Address | undefined {
  const [, projectId, key, rest = ""] = /^\/([\w-]+)\/([\w.-]{1,300})(?:\/(.*))?$/.exec(pathname) ?? [];
  try {
    return projectId && key ? { projectId, key, rest: decodeURIComponent(rest) } : undefined;
  } catch {
    return undefined;
  }
}

/** Undefined in place of whatever the caller is refused. A fault of ours stays one. */
async function unlessRefused<Value>(work: Promise<Value>): Promise<Value | undefined> {
  try {
    return await work;
  } catch (error) {
    if (error instanceof Refusal && ERROR_STATUS[error.code] < 500) return undefined;
    throw error;
  }
}

/** Without its publisher's access it is dead, or a person who is removed could go on reading through their own link. */
async function findLive(env: Env, project: ProjectHandle, isIt: SQL | undefined): Promise<Publication | undefined> {
  const isOwn = eq(publications.projectId, project.projectId);
  const [publication] = await query(project.database().select().from(publications).where(and(isOwn, isIt)));
  if (!publication || (publication.expiresAtMs ?? Infinity) <= Date.now()) return undefined;
  const publisher = await principalOfCaller(env, project, JSON.parse(publication.publisher));
  return publisher && mayReadAll(publisher.access, publication.path) ? publication : undefined;
}

const isForMembers = (id: string): SQL | undefined =>
  and(eq(publications.id, id), eq(publications.audience, "members"));

const isLinkedBy = (secret: string): SQL =>
  sql`${publications.id} = (SELECT publication_id FROM ${publicationLinks} WHERE secret_hash = ${sha256Hex(secret)})`;

async function show(
  env: Env,
  project: ProjectHandle,
  root: string,
  rest: string,
  url: URL,
): Promise<Response | undefined> {
  if (!isFolder(root))
    return rest === "" || rest === entryOf(root) ? documentPage(env, await openDocument(project, root)) : undefined;
  const path = root + rest;
  const wanted = isFolder(path) ? `${path}index.html` : path;
  if (faultOfPath(wanted)) return undefined;
  const document = await unlessRefused(openDocument(project, wanted));
  if (document) return documentPage(env, document);
  const folder = isFolder(path) ? path : `${path}/`;
  const page = await listDocuments(project, scopeOf(ALL_ACCESS, folder), {
    limit: PAGE_MAX_ITEMS,
    cursor: url.searchParams.get("cursor") ?? "",
  });
  if (page.items.length === 0 && rest) return undefined;
  // Relative links need the last slash.
  return url.pathname.endsWith("/") ? folderPage(env, folder, page) : redirectTo(`${env.CONTENT_URL}${url.pathname}/`);
}

async function answerContent(env: Env, url: URL): Promise<Response | undefined> {
  const address = addressOf(url.pathname);
  if (!address) return undefined;
  const { projectId, key, rest } = address;
  const project = await ProjectHandle.open(env, projectId);
  const pass = claimsOf(key);
  const publication = await findLive(env, project, pass ? isForMembers(pass.publicationId) : isLinkedBy(key));
  if (!publication) return undefined;
  if (pass) {
    if (!isGenuine(key, pass, publication)) return undefined;
    if (pass.expiresAtMs <= Date.now()) return redirectTo(handoverUrl(env, publication, rest) + url.search);
    const member = await memberById(env, pass.memberId);
    if (!member || !(await principalOfMember(member, project))?.isInProject) return undefined;
  }
  if (rest === "" && !url.pathname.endsWith("/")) return redirectTo(contentUrl(env, projectId, key, "") + url.search);
  return show(env, project, publication.path, rest, url);
}

export async function serveContent({ req, env }: RequestContext, body: RequestBody): Promise<Response> {
  await body.discard();
  if (!isForContent(req.raw, env) || !["GET", "HEAD"].includes(req.method)) return nothingHere();
  return (await unlessRefused(answerContent(env, new URL(req.url)))) ?? nothingHere();
}

async function answerHandover(env: Env, request: Request): Promise<Response | undefined> {
  const url = new URL(request.url);
  const credential = await unlessRefused(authenticate(env, request));
  const isBrowser = request.headers.get("accept")?.includes("text/html") && !request.headers.has("authorization");
  // Before any look-up, so that it says nothing of the link.
  if (!credential && isBrowser) return redirectTo(env.PUBLIC_URL + signInPath(url.pathname + url.search));
  const address = addressOf(url.pathname.slice(HANDOVER_PATH.length));
  if (!credential || !address) return undefined;
  const project = await ProjectHandle.open(env, address.projectId);
  const principal = await credential(project);
  if (principal?.caller.kind !== "member" || !principal.isInProject) return undefined;
  const publication = await findLive(env, project, isForMembers(address.key));
  if (!publication) return undefined;
  const pass = newPass(publication, principal.caller.id);
  const onward = contentUrl(env, project.projectId, pass, address.rest) + url.search;
  // It may be on its way from the sign-in form.
  return request.headers.get("sec-fetch-site") === "same-origin" ? leaveFor(onward) : redirectTo(onward);
}

/** On the API's origin, where a member is signed in: sends it on to the content origin with a pass. */
export async function handOver({ req, env }: RequestContext): Promise<Response> {
  return (await unlessRefused(answerHandover(env, req.raw))) ?? nothingHere();
}
