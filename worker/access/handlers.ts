import type { DocumentRule, Names } from "../../core/access/access.ts";
import { orNull, refuse, unwrap } from "../../core/errors.ts";
import { newId, newProjectToken, sha256Hex } from "../../core/ids.ts";
import type { AccessView } from "../../core/operations/access.ts";
import { toPage } from "../../core/operations/contract.ts";
import { commit } from "../members/change.ts";
import { findMember } from "../members/handlers.ts";
import { type Handlers, pageByName } from "../operations/handler.ts";
import { noteJoined } from "../projects/listing.ts";
import { checkHandout } from "./handouts.ts";
import { memberById } from "./members.ts";
import { actorOf, forgetAccess } from "./principal.ts";

export const roleHandlers: Handlers<"roles"> = {
  list: async (page, { project }) => {
    const files = unwrap(await project.repository().roles());
    const { items, nextCursor } = pageByName(
      files.map((file) => ({ name: file.slug, file })),
      page,
    );
    return { items: items.map(({ file }) => file), nextCursor };
  },
};

const listOf = (names: Names): "*" | string[] => (names === "*" ? names : [...names]);

function viewOfRule({ path, isTree, canWrite }: DocumentRule): AccessView["documents"][number] {
  return { path: isTree ? `${path}**` : path, access: canWrite ? "write" : "read" };
}

export const accessHandlers: Handlers<"access"> = {
  get: async (_, { principal: { caller, access } }) => ({
    caller,
    permissions: [...access.permissions].sort(),
    workflows: listOf(access.workflows),
    connections: listOf(access.connections),
    documents: [...access.program, ...access.store].map(viewOfRule),
  }),

  nameOf: async ({ holderId }, { env, project, principal: { caller, access, organizationId } }) => {
    // Customers hold no permission, and must not learn of each other.
    if (holderId !== caller.id && access.permissions.size === 0) return { name: null };
    if (holderId.startsWith("tok_")) {
      const [next] = await project.project().tokens(holderId.slice(0, -1), 1);
      return { name: next?.id === holderId ? next.name : null };
    }
    const member = (await orNull(findMember(env, organizationId, holderId)))?.view;
    return { name: member ? (member.name ?? "Owner") : null };
  },
};

export const membershipHandlers: Handlers<"memberships"> = {
  set: async ({ projectId, memberId, ...holding }, { env, project, principal }) => {
    const member = await memberById(env, memberId);
    const refuseUnknown = (): never => refuse("not_found", `The organization has no member "${memberId}".`);
    if (member?.organizationId !== principal.organizationId) refuseUnknown();
    await checkHandout(project, principal, holding);
    if (!(await commit(env, [noteJoined(env, memberId, projectId)]))) refuseUnknown();
    const membership = await project.project().setMembership(memberId, holding, actorOf(principal));
    forgetAccess(projectId);
    return membership;
  },

  delete: async ({ projectId, memberId }, { project, principal }) => {
    const wasThere = await project.project().deleteMembership(memberId, actorOf(principal));
    forgetAccess(projectId);
    return wasThere ? { memberId } : refuse("not_found", `The project has no membership for "${memberId}".`);
  },

  list: async ({ limit, cursor = "" }, { project }) =>
    toPage(await project.project().memberships(cursor, limit + 1), limit, ({ memberId }) => memberId),
};

export const tokenHandlers: Handlers<"tokens"> = {
  create: async ({ projectId, name, externalUserId = null, expiresAt, ...holding }, { project, principal }) => {
    await checkHandout(project, principal, holding);
    // Approvals name their approvers by it.
    if (externalUserId !== null && /^(mem_|tok_|role:)/.test(externalUserId))
      refuse("invalid_request", 'externalUserId must not start with "mem_", "tok_" or "role:".');
    // A token that expires must not outlive itself through another.
    const expiresAtMs = Math.min(expiresAt ? Date.parse(expiresAt) : Infinity, principal.expiresAtMs ?? Infinity);
    if (expiresAtMs <= Date.now()) refuse("invalid_request", "expiresAt is in the past.");
    const token = newProjectToken(projectId);
    const stored = {
      id: newId("tok"),
      name,
      ...holding,
      externalUserId,
      createdBy: principal.caller.id,
      createdAt: new Date().toISOString(),
      expiresAt: Number.isFinite(expiresAtMs) ? new Date(expiresAtMs).toISOString() : null,
    };
    unwrap(await project.project().addToken(stored, sha256Hex(token), actorOf(principal)));
    return { ...stored, lastUsedAt: null, token };
  },

  delete: async ({ projectId, tokenId }, { project, principal }) => {
    const wasThere = await project.project().deleteToken(tokenId, actorOf(principal));
    forgetAccess(projectId);
    return wasThere ? { id: tokenId } : refuse("not_found", `The project has no token "${tokenId}".`);
  },

  list: async ({ limit, cursor = "" }, { project }) =>
    toPage(await project.project().tokens(cursor, limit + 1), limit, ({ id }) => id),
};
