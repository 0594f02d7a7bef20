import { encryptNotification } from "@block65/webcrypto-web-push";
import { and, eq, gt, inArray, isNull, not, or, type SQL, sql } from "drizzle-orm";
import { query } from "../../core/database.ts";
import { refuse } from "../../core/errors.ts";
import { newId, sha256Hex } from "../../core/ids.ts";
import { toPage } from "../../core/operations/contract.ts";
import type { PushSubscriptionView } from "../../core/operations/push.ts";
import { checkOutsideUrl } from "../../core/outbound.ts";
import { directoryOf } from "../../core/placement.ts";
import { members, memberTokens, organizations } from "../../core/schema/directory.ts";
import { pushSubscriptions } from "../../core/schema/directory-push.ts";
import { sessions } from "../../core/schema/directory-sign-in.ts";
import { sealerOf } from "../../core/sealing.ts";
import type { Env } from "../../durable-objects/env.ts";
import type { Principal } from "../access/principal.ts";
import { commit, onlyIf } from "../members/change.ts";
import { type Handlers, type OperationContext, refuseCursor } from "../operations/handler.ts";
import { purposeOfTarget, vapidKeysOf } from "./keys.ts";

/** Of one member. More are refused. */
const DEVICES_MAX_COUNT = 20;

export type Subscription = typeof pushSubscriptions.$inferSelect;

/** A session or a token that has expired may keep its row for a while. */
export function isLive(): SQL {
  const { sessionId, tokenHash } = pushSubscriptions;
  const isTokenGood = or(isNull(memberTokens.expiresAt), gt(memberTokens.expiresAt, new Date()));
  return sql`(exists (select from ${sessions} where ${and(eq(sessions.id, sessionId), gt(sessions.expiresAt, new Date()))})
    or exists (select from ${memberTokens} where ${and(eq(memberTokens.hash, tokenHash), isTokenGood)}))`;
}

export function isInOrganization(env: Env, organizationId: string): SQL {
  const ids = directoryOf(env).select({ id: members.id }).from(members);
  return inArray(pushSubscriptions.memberId, ids.where(eq(members.organizationId, organizationId)));
}

const isOf = ({ caller }: Principal): SQL => eq(pushSubscriptions.memberId, caller.id);

function viewOf({ id, name, host, endpointSha256, createdAt }: Subscription): PushSubscriptionView {
  return { id, name, host, endpointSha256, createdAt: createdAt.toISOString() };
}

function signInOf({ signIn }: Principal): NonNullable<Principal["signIn"]> {
  return signIn ?? refuse("forbidden", "That takes a sign-in, or a member's own token.");
}

async function checkEndpoint({ env, principal }: OperationContext, endpoint: string): Promise<URL> {
  const isOperators = and(eq(organizations.id, principal.organizationId), eq(organizations.isOperator, true));
  const mayReachPrivate = (await query(directoryOf(env).$count(organizations, isOperators))) > 0;
  const url = checkOutsideUrl(endpoint, { mayReachPrivate });
  if (url.protocol !== "https:" && !mayReachPrivate) refuse("invalid_request", "endpoint must start with https://.");
  return url;
}

export const pushSubscriptionHandlers: Handlers<"pushSubscriptions"> = {
  key: async (_, { env, principal }) => ({
    applicationServerKey: (await vapidKeysOf(env)).publicKey,
    signInId: sha256Hex(JSON.stringify(signInOf(principal))).slice(0, 24),
  }),

  add: async ({ name, endpoint, keys }, context) => {
    const { env, principal } = context;
    const { caller } = principal;
    const signIn = signInOf(principal);
    const { host } = await checkEndpoint(context, endpoint);
    await encryptNotification({ endpoint, keys, expirationTime: null }, new Uint8Array()).catch(() =>
      refuse("invalid_request", "keys.p256dh is not a public key on the curve P-256."),
    );
    const id = newId("psh");
    const subscription: Subscription = {
      id,
      memberId: caller.id,
      sessionId: signIn.sessionId ?? null,
      tokenHash: signIn.tokenHash ?? null,
      name,
      host,
      endpointSha256: sha256Hex(endpoint),
      sealedTarget: sealerOf(env).seal(JSON.stringify({ endpoint, keys }), purposeOfTarget(id)),
      createdAt: new Date(),
    };
    const directory = directoryOf(env);
    const isReplaced = or(eq(pushSubscriptions.endpointSha256, subscription.endpointSha256), not(isLive()));
    const isStored = await commit(env, [
      // One member's additions take turns, so that they cannot pass the limit together.
      directory.select({ id: members.id }).from(members).where(eq(members.id, caller.id)).for("no key update"),
      directory.delete(pushSubscriptions).where(and(isOf(principal), isReplaced)),
      onlyIf(env, sql`${directory.$count(pushSubscriptions, isOf(principal))} < ${DEVICES_MAX_COUNT}`),
      directory.insert(pushSubscriptions).values(subscription),
    ]);
    if (!isStored) refuse("over_limit", `You can have pushes on ${DEVICES_MAX_COUNT} devices. Remove one first.`);
    return viewOf(subscription);
  },

  list: async ({ limit, cursor = "" }, { env, principal }) => {
    if (!/^\w*$/.test(cursor)) refuseCursor();
    const rows = await query(
      directoryOf(env)
        .select()
        .from(pushSubscriptions)
        .where(and(isOf(principal), isLive(), gt(pushSubscriptions.id, cursor)))
        .orderBy(pushSubscriptions.id),
    );
    return toPage(rows.map(viewOf), limit, ({ id }) => id);
  },

  delete: async ({ subscriptionId }, { env, principal }) => {
    const { id } = pushSubscriptions;
    const isWanted = and(isOf(principal), eq(id, subscriptionId));
    const [deleted] = await query(directoryOf(env).delete(pushSubscriptions).where(isWanted).returning({ id }));
    return deleted ?? refuse("not_found", "You have no such subscription. It may have ended already.");
  },
};
