// Who a provider's word makes someone. A person is found by provider and subject alone, never by email address, and
// whoever an organization's provider vouches for is a person of that organization only.
import { and, eq, exists, isNull, or } from "drizzle-orm";
import { auditEntry } from "../../core/audit.ts";
import { query } from "../../core/database.ts";
import { refuse } from "../../core/errors.ts";
import { newId } from "../../core/ids.ts";
import { directoryOf } from "../../core/placement.ts";
import { members, memberTokens } from "../../core/schema/directory.ts";
import { connectedClients } from "../../core/schema/directory-oauth.ts";
import { accounts, identities, providers, sessions } from "../../core/schema/directory-sign-in.ts";
import type { Env } from "../../durable-objects/env.ts";
import { changeOrganization, commit, onlyIf, type Statement } from "../members/change.ts";
import { acceptInvitation, type Invitation } from "../members/invitations.ts";
import { forget } from "../members/memory.ts";
import { insertBoundPerson, insertPerson, signOutEverywhere } from "../members/people.ts";
import type { Claims } from "./oidc.ts";
import { type Provider, providersWhere } from "./provider-store.ts";
import type { Session } from "./session.ts";
import { hasAccount, isSignUpOpen, refuseTaken, signUpWithOrganization } from "./sign-up.ts";
import { vouchedNow } from "./vouching.ts";

export function providersFor(env: Env, organizationId: string): Promise<Provider[]> {
  return providersWhere(env, or(eq(providers.organizationId, organizationId), eq(providers.isForEveryone, true)));
}

/** The ways in which an invitation to the organization can be accepted. */
export async function waysInto(
  env: Env,
  organizationId: string,
): Promise<{ offered: Provider[]; isOpenToAccounts: boolean }> {
  const all = await providersFor(env, organizationId);
  const required = all.filter((provider) => provider.isRequired && provider.organizationId === organizationId);
  return required.length > 0
    ? { offered: required, isOpenToAccounts: false }
    : { offered: all, isOpenToAccounts: true };
}

async function knownPerson(env: Env, provider: Provider, subject: string): Promise<{ id: string } | undefined> {
  const [known] = await query(
    directoryOf(env)
      .select({ id: identities.userId })
      .from(identities)
      .where(and(eq(identities.providerId, provider.id), eq(identities.subject, subject))),
  );
  return known;
}

function insertIdentity(env: Env, provider: Provider, { subject, tokens }: Claims, userId: string): Statement {
  return directoryOf(env)
    .insert(identities)
    .values({ providerId: provider.id, subject, ...vouchedNow(env, userId, tokens) });
}

function renewIdentity(env: Env, { tokens }: Claims, userId: string): Statement {
  return directoryOf(env)
    .update(identities)
    .set(vouchedNow(env, userId, tokens))
    .where(eq(identities.userId, userId));
}

function newPerson(env: Env, provider: Provider, claims: Claims, userId: string, email: string): Statement[] {
  return [
    provider.isForEveryone
      ? insertPerson(env, userId, claims.name, email)
      : insertBoundPerson(env, userId, claims.name, provider.organizationId),
    insertIdentity(env, provider, claims, userId),
  ];
}

/** The address is proven already. This keeps it from being tied to whoever else the browser is signed in as there. */
function checkEmail({ label }: Provider, claims: Claims, email: string): void {
  if (claims.email !== email || claims.isEmailVerified === false)
    refuse("forbidden", `${label} does not confirm that you are ${email}. Sign in there with that address.`);
}

/** Each of the three gives the id of the person to start a session for. */
export async function admitReturning(env: Env, provider: Provider, claims: Claims): Promise<string> {
  const known = await knownPerson(env, provider, claims.subject);
  if (known) {
    await commit(env, [renewIdentity(env, claims, known.id)]);
    return known.id;
  }
  const { email, name, isEmailVerified } = claims;
  if (!provider.isForEveryone || !isSignUpOpen(env))
    refuse(
      "forbidden",
      `Nobody here signs in with that account of ${provider.label}. Open the link in your invitation.`,
    );
  if (!email || !isEmailVerified) refuse("forbidden", `${provider.label} has not verified your email address.`);
  const userId = newId("usr");
  await signUpWithOrganization(env, { userId, email, name }, newPerson(env, provider, claims, userId, email));
  return userId;
}

export async function admitInvited(
  env: Env,
  provider: Provider,
  claims: Claims,
  invitation: Invitation,
): Promise<string> {
  const { email, organizationId, organizationName } = invitation;
  if (!(await waysInto(env, organizationId)).offered.some(({ id }) => id === provider.id))
    refuse("forbidden", `${provider.label} cannot vouch for people of ${organizationName}.`);
  checkEmail(provider, claims, email);
  const known = await knownPerson(env, provider, claims.subject);
  if (!known && provider.isForEveryone && (await hasAccount(env, email))) refuseTaken(email);
  const userId = known?.id ?? newId("usr");
  const first = known ? [renewIdentity(env, claims, userId)] : newPerson(env, provider, claims, userId, email);
  await acceptInvitation(env, invitation, userId, first);
  return userId;
}

/** Someone who is signed in with a password gives it up: everywhere, or for the provider's organization. */
export async function admitSwitching(env: Env, provider: Provider, claims: Claims, session: Session): Promise<string> {
  const { user, memberships } = session;
  const member = memberships.find(({ member }) => member.organizationId === provider.organizationId)?.member;
  if (user.boundTo || (provider.isForEveryone ? session.hasProvider : !member))
    refuse("forbidden", `You cannot switch to ${provider.label}.`);
  checkEmail(provider, claims, user.email);
  const directory = directoryOf(env);
  const action = "member.provider_set";
  const isStillSignedIn = onlyIf(env, exists(directory.select().from(sessions).where(eq(sessions.id, session.id))));
  const userId = provider.isForEveryone ? user.id : newId("usr");
  const isDone =
    member && !provider.isForEveryone
      ? await changeOrganization(env, member.organizationId, auditEntry({ id: member.id }, action, member.id), [
          isStillSignedIn,
          ...newPerson(env, provider, claims, userId, user.email),
          directory.update(members).set({ userId }).where(eq(members.id, member.id)),
          directory.delete(memberTokens).where(eq(memberTokens.memberId, member.id)),
          directory.delete(connectedClients).where(eq(connectedClients.memberId, member.id)),
        ])
      : await commit(env, [
          isStillSignedIn,
          insertIdentity(env, provider, claims, userId),
          directory.delete(accounts).where(eq(accounts.userId, userId)),
          ...(await signOutEverywhere(env, userId, action)),
        ]);
  if (!isDone) refuse("wrong_state", `That account of ${provider.label} belongs to someone else here.`);
  forget(user.id);
  return userId;
}

/** For a member who has only a token: the person that its sign-in links sign in. */
export async function personOfTokenHolder(env: Env, memberId: string): Promise<string | undefined> {
  const directory = directoryOf(env);
  const isIt = and(eq(members.id, memberId), isNull(members.email));
  const [member] = await query(directory.select().from(members).where(isIt));
  if (!member || member.userId) return member?.userId ?? undefined;
  // Made from the member's id, so that two links at once make one person.
  const userId = memberId.replace(/^mem/, "usr");
  await commit(env, [
    insertBoundPerson(env, userId, "Owner", member.organizationId),
    directory.update(members).set({ userId }).where(isIt),
  ]);
  return userId;
}
