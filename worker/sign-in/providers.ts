import { and, eq, inArray, notExists } from "drizzle-orm";
import { auditEntry } from "../../core/audit.ts";
import { refuse } from "../../core/errors.ts";
import type { SignInProviderView } from "../../core/operations/members.ts";
import { directoryOf } from "../../core/placement.ts";
import { members, users } from "../../core/schema/directory.ts";
import { identities, providers } from "../../core/schema/directory-sign-in.ts";
import { sealerOf } from "../../core/sealing.ts";
import type { Env } from "../../durable-objects/env.ts";
import { actorOf } from "../access/principal.ts";
import { changeOrganization, onlyIf } from "../members/change.ts";
import { type Handlers, pageByName } from "../operations/handler.ts";
import { type Provider, providerById, providersWhere, purposeOfSecret, redirectUriOf } from "./provider-store.ts";

/** One more in an organization is refused. */
const PROVIDERS_MAX_COUNT = 10;

function viewOf(env: Env, provider: Omit<Provider, "createdAt" | "isOperators">): SignInProviderView {
  const { id, organizationId, name, label, issuer, clientId, isRequired, isForEveryone } = provider;
  const signInUrl = `${env.PUBLIC_URL}/sign-in${isForEveryone ? "" : `?organization=${organizationId}`}`;
  return { name, label, issuer, clientId, isRequired, isForEveryone, redirectUri: redirectUriOf(env, id), signInUrl };
}

export const signInProviderHandlers: Handlers<"signInProviders"> = {
  set: async ({ name, label = name, clientSecret, ...settings }, { env, principal }) => {
    const { organizationId, isOperator } = principal;
    if (settings.isForEveryone && !isOperator)
      refuse("forbidden", "Only the operator can add a provider for everyone.");
    const id = `${organizationId}.${name}`;
    const all = await providersWhere(env, eq(providers.organizationId, organizationId));
    const before = all.find((provider) => provider.id === id);
    if (!before && all.length >= PROVIDERS_MAX_COUNT)
      refuse("too_large", `An organization has at most ${PROVIDERS_MAX_COUNT} sign-in providers.`);
    // A subject means something only at its issuer: another could name anyone's.
    if (before && (before.issuer !== settings.issuer || before.isForEveryone !== settings.isForEveryone))
      refuse("wrong_state", "A provider's issuer and isForEveryone cannot change. Add one under another name.");

    const { discover } = await import("./oidc.ts");
    const metadata = await discover(settings.issuer, isOperator);
    const sealedSecret = sealerOf(env).seal(clientSecret, purposeOfSecret(id));
    const row = { id, organizationId, name, label, ...settings, metadata, sealedSecret };
    const directory = directoryOf(env);
    const isAsBefore = and(eq(providers.id, id), eq(providers.issuer, settings.issuer));
    const isDone = await changeOrganization(
      env,
      organizationId,
      auditEntry(actorOf(principal), "sign_in_provider.set", name, settings),
      [before ? directory.update(providers).set(row).where(isAsBefore) : directory.insert(providers).values(row)],
    );
    return isDone
      ? viewOf(env, row)
      : refuse("wrong_state", `Someone else has just added "${name}". Look at it first.`);
  },

  list: async (page, { env, principal }) => {
    const all = await providersWhere(env, eq(providers.organizationId, principal.organizationId));
    return pageByName(
      all.map((provider) => viewOf(env, provider)),
      page,
    );
  },

  delete: async ({ name }, { env, principal }) => {
    const id = `${principal.organizationId}.${name}`;
    if (!(await providerById(env, id))) refuse("not_found", `The organization has no sign-in provider "${name}".`);
    const directory = directoryOf(env);
    const people = directory.select({ id: identities.userId }).from(identities).where(eq(identities.providerId, id));
    const entry = auditEntry(actorOf(principal), "sign_in_provider.deleted", name);
    const isDone = await changeOrganization(env, principal.organizationId, entry, [
      onlyIf(env, notExists(directory.select().from(members).where(inArray(members.userId, people)))),
      directory.delete(users).where(inArray(users.id, people)),
      directory.delete(providers).where(eq(providers.id, id)),
    ]);
    return isDone ? { name } : refuse("wrong_state", `Members still sign in through "${name}". Remove them first.`);
  },
};
