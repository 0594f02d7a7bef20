import { Refusal, refuse } from "../../core/errors.ts";
import { projectOfToken } from "../../core/ids.ts";
import type { Env } from "../../durable-objects/env.ts";
import { ProjectHandle } from "../projects/project-handle.ts";
import { bearerTokenOf, type Member, membersOf, refuseUnknownToken } from "./members.ts";
import { type Principal, principalOfMember, principalOfTokenValue } from "./principal.ts";

/**
 * Who the caller is in a project, or with none in its organization; undefined where it is a stranger.
 * Each call checks afresh, and refuses once the credential is no longer good.
 */
export type Credential = (project: ProjectHandle | undefined) => Promise<Principal | undefined>;

export function refuseUnconfined(): never {
  refuse(
    "forbidden",
    "This server cannot confine users' code, so it serves only its owner. Install bubblewrap, or start it with --unconfined.",
  );
}

export async function authenticate(env: Env, request: Request): Promise<Credential> {
  const token = bearerTokenOf(request);
  const projectId = token && projectOfToken(token);
  if (token && projectId) return credentialOfToken(env, projectId, token);
  return credentialOfMembers(env, () => membersOf(env, request));
}

/** `find` gives one for each organization that the credential is good for, the default first. */
export async function credentialOfMembers(env: Env, find: () => Promise<Member[]>): Promise<Credential> {
  const found = await find();
  if (env.OPERATOR_ONLY && !found.every(({ isOperator }) => isOperator)) refuseUnconfined();
  return async (project) => {
    const members = await find();
    const member = project
      ? members.find(({ organizationId }) => organizationId === project.routing.organizationId)
      : members[0];
    return member && principalOfMember(member, project);
  };
}

/** It needs no database: the token names its project. */
async function credentialOfToken(env: Env, projectId: string, token: string): Promise<Credential> {
  const own = await ProjectHandle.open(env, projectId).catch((error) => {
    throw error instanceof Refusal ? refuseUnknownToken() : error;
  });
  const credential: Credential = async (project) => {
    const principal =
      (await principalOfTokenValue(own, token)) ??
      refuse("unauthenticated", "That token has expired, has been revoked, or is not whole. Ask for a new one.");
    return !project || project.projectId === projectId ? principal : undefined;
  };
  await credential(own);
  if (env.OPERATOR_ONLY) refuseUnconfined();
  return credential;
}
