// A channel is told only what its readers may read, when it is set and again at each delivery.
import { and, eq } from "drizzle-orm";
import type { Access } from "../../core/access/access.ts";
import { ALERT_PERMISSIONS, AlertKind } from "../../core/alerts.ts";
import { query } from "../../core/database.ts";
import { refuse } from "../../core/errors.ts";
import { directoryOf } from "../../core/placement.ts";
import type { Reader, Readers } from "../../core/protocol/alerts.ts";
import { members, users } from "../../core/schema/directory.ts";
import type { Env } from "../../durable-objects/env.ts";
import { memberById } from "../access/members.ts";
import { type Principal, principalOfMember, principalOfTokenId } from "../access/principal.ts";
import { principalOfEnabler } from "../enablements/standing.ts";
import type { ProjectContext } from "../operations/handler.ts";
import type { ProjectHandle } from "../projects/project-handle.ts";

export function kindsReadableWith({ permissions }: Access): AlertKind[] {
  return AlertKind.options.filter((kind) => permissions.has(ALERT_PERMISSIONS[kind]));
}

export function readerOf({ caller, isOwner, run }: Principal): Reader {
  // The channel would go on with its caller's access, which may be more than the run's.
  if (run) refuse("forbidden", "Only a member or a token can set an alert channel, and not a workflow's code.");
  return { id: caller.id, isOwner, isToken: caller.kind === "token" };
}

/** An organization's own sign-in provider can claim any address, so only one that was proven to this server counts. */
export async function recipientAt({ env, principal }: ProjectContext, address: string): Promise<Reader | undefined> {
  const [member] = await query(
    directoryOf(env)
      .select({ id: members.id, role: members.role })
      .from(members)
      .innerJoin(users, eq(users.id, members.userId))
      .where(and(eq(members.organizationId, principal.organizationId), eq(users.email, address))),
  );
  if (member) return { id: member.id, isOwner: member.role === "owner" };
  // The sender of mail is the operator's own.
  if (principal.isOperator) return undefined;
  refuse("forbidden", `Alerts are mailed only to members who have proven their address, and ${address} is not one.`);
}

/** Alerts go on while the directory is away, but not on the last known access of one who has since been turned away. */
async function principalOfReader(
  env: Env,
  project: ProjectHandle,
  reader: Reader,
  isInDoubt: boolean,
): Promise<Principal | undefined> {
  if (reader.isToken) return principalOfTokenId(project, reader.id);
  if (!isInDoubt) return principalOfEnabler(env, project, reader);
  const member = await memberById(env, reader.id);
  return member && principalOfMember(member, project);
}

export async function checkReaders(
  env: Env,
  project: ProjectHandle,
  { setBy, recipient, areInDoubt = false }: Readers,
  kinds: AlertKind[],
): Promise<void> {
  for (const reader of recipient ? [setBy, recipient] : [setBy]) {
    const who = `${reader.id}, who ${reader === setBy ? "set the channel" : "has that address"},`;
    const principal = await principalOfReader(env, project, reader, areInDoubt);
    if (!principal?.isInProject) refuse("forbidden", `${who} has no access to this project.`);
    const kind = kinds.find((one) => !principal.access.permissions.has(ALERT_PERMISSIONS[one]));
    if (kind) refuse("forbidden", `Alerts of ${kind} take ${ALERT_PERMISSIONS[kind]}, and ${who} does not hold it.`);
  }
}
