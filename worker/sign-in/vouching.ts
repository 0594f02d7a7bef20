// A provider's word for a person lasts PROVIDER_RECHECK_SECONDS, and the next use after that asks again. One caller
// asks at a time, across isolates, since a provider that sees a refresh token twice takes it for stolen.
import { waitUntil } from "cloudflare:workers";
import { and, eq, exists, isNotNull, lte } from "drizzle-orm";
import { query } from "../../core/database.ts";
import { invariant, Refusal } from "../../core/errors.ts";
import { newId } from "../../core/ids.ts";
import { directoryOf } from "../../core/placement.ts";
import { identities } from "../../core/schema/directory-sign-in.ts";
import { sealerOf } from "../../core/sealing.ts";
import type { Env } from "../../durable-objects/env.ts";
import { commit, onlyIf } from "../members/change.ts";
import { forget } from "../members/memory.ts";
import { signOutEverywhere } from "../members/people.ts";
import type { ProviderTokens } from "./oidc.ts";
import { providerById, purposeOfTokens } from "./provider-store.ts";

/** While the provider gives no answer, its last word lasts this many times as long. Then requests get 503. */
const GRACE_FACTOR = 5;
/** Longer than a request to the provider may take. Another caller then takes over. */
const ASKING_MAX_MS = 25_000;
const POLL_MS = 200;

export type Identity = typeof identities.$inferSelect;

export class ProviderAway extends Refusal {
  constructor() {
    const message = "The sign-in provider does not answer, so access cannot be confirmed. Try again shortly.";
    super({ code: "unavailable", message });
  }
}

const recheckMsOf = (env: Env): number => env.PROVIDER_RECHECK_SECONDS * 1000;

/** The columns of an identity that its provider has just vouched for. */
export function vouchedNow(env: Env, userId: string, tokens: ProviderTokens): Omit<Identity, "providerId" | "subject"> {
  return {
    userId,
    grantId: newId("grant"),
    sealedTokens: sealerOf(env).seal(JSON.stringify(tokens), purposeOfTokens(userId)),
    vouchedAt: new Date(),
    askAfter: new Date(Date.now() + recheckMsOf(env)),
    isAsking: false,
  };
}

async function ask(env: Env, { userId, grantId, providerId, subject, sealedTokens }: Identity): Promise<void> {
  const directory = directoryOf(env);
  const isUnchanged = and(eq(identities.userId, userId), eq(identities.grantId, grantId));
  const { askAgain, reasonOfFailure } = await import("./oidc.ts");
  const provider = await providerById(env, providerId);
  invariant(provider && sealedTokens, "an identity that is asked about has a provider and tokens");
  let tokens: ProviderTokens | undefined;
  try {
    tokens = await askAgain(
      env,
      provider,
      subject,
      JSON.parse(sealerOf(env).open(sealedTokens, purposeOfTokens(userId))),
    );
  } catch (error) {
    console.error(`The sign-in provider ${providerId} gave no verdict: ${JSON.stringify(reasonOfFailure(error))}`);
    const askAfter = new Date(Date.now() + recheckMsOf(env) / 4);
    await query(directory.update(identities).set({ askAfter, isAsking: false }).where(isUnchanged));
    return;
  }
  if (tokens) {
    await query(
      directory
        .update(identities)
        .set(vouchedNow(env, userId, tokens))
        .where(isUnchanged),
    );
    return;
  }
  await commit(env, [
    onlyIf(env, exists(directory.select().from(identities).where(isUnchanged).for("update"))),
    directory.update(identities).set({ sealedTokens: null, isAsking: false }).where(isUnchanged),
    ...(await signOutEverywhere(env, userId, "member.suspended")),
  ]);
  forget(userId);
}

async function askUnlessAnotherIs(env: Env, userId: string): Promise<void> {
  const [claimed] = await query(
    directoryOf(env)
      .update(identities)
      .set({ askAfter: new Date(Date.now() + ASKING_MAX_MS), isAsking: true })
      .where(
        and(eq(identities.userId, userId), isNotNull(identities.sealedTokens), lte(identities.askAfter, new Date())),
      )
      .returning(),
  );
  if (claimed) await ask(env, claimed);
}

/** The time until which the person counts as vouched for, or undefined if they no longer are. */
export async function vouchedUntil(env: Env, found: Identity): Promise<number | undefined> {
  const recheckMs = recheckMsOf(env);
  let hasAsked = false;
  for (let identity: Identity | undefined = found; identity?.sealedTokens; ) {
    const { userId, vouchedAt, askAfter, isAsking }: Identity = identity;
    const isDue = askAfter.getTime() <= Date.now();
    const graceEndsAtMs = vouchedAt.getTime() + recheckMs * GRACE_FACTOR;
    if (isDue && !hasAsked) {
      hasAsked = true;
      const asking = askUnlessAnotherIs(env, userId);
      // A caller who leaves must not lose the new refresh token.
      waitUntil(asking.catch(() => {}));
      await asking;
    } else if (Date.now() < graceEndsAtMs) return Math.min(graceEndsAtMs, askAfter.getTime(), Date.now() + recheckMs);
    else if (isAsking && !isDue) await new Promise((resolve) => setTimeout(resolve, POLL_MS));
    else throw new ProviderAway();
    [identity] = await query(directoryOf(env).select().from(identities).where(eq(identities.userId, userId)));
  }
  return undefined;
}
