// The directory has the policy of record. Objects get copies, so that enforcing it needs no database.
import { eq, gt, sql } from "drizzle-orm";
import { query } from "../../core/database.ts";
import { messageOf, refuse } from "../../core/errors.ts";
import { toPage } from "../../core/operations/contract.ts";
import { directoryOf, organizationIn, Placement } from "../../core/placement.ts";
import type { VersionedPolicy } from "../../core/policy.ts";
import { organizations, projects } from "../../core/schema/directory.ts";
import type { Env } from "../../durable-objects/env.ts";
import type { Handlers } from "../operations/handler.ts";

const VERSIONED = { policy: organizations.policy, version: organizations.policyVersion };

function refuseUnknown(organizationId: string): never {
  refuse("not_found", `There is no organization "${organizationId}".`);
}

async function readPolicy(env: Env, organizationId: string): Promise<VersionedPolicy> {
  const [row] = await query(
    directoryOf(env).select(VERSIONED).from(organizations).where(eq(organizations.id, organizationId)),
  );
  return row ?? refuseUnknown(organizationId);
}

/** For a project that has just been created. A change of policy after this read finds it in the directory. */
export async function applyPolicy(env: Env, placement: Placement<Env>, organizationId: string): Promise<void> {
  const policy = await readPolicy(env, organizationId);
  if (policy.version === 0) return;
  await placement.project().setPolicy(policy);
  // Its region may be newer than the policy.
  await placement.organization(organizationId).setPolicy(policy);
}

async function distribute(env: Env, organizationId: string, policy: VersionedPolicy): Promise<void> {
  const owned = await query(
    directoryOf(env).select({ id: projects.id }).from(projects).where(eq(projects.organizationId, organizationId)),
  );
  // Shards first: they state what they already use, which the regions must know to hold them to a new limit.
  await Promise.all(owned.map(({ id }) => new Placement(env, id).project().setPolicy(policy)));
  await Promise.all(env.REGIONS.map((region) => organizationIn(env, region, organizationId).setPolicy(policy)));
}

export const policyHandlers: Handlers<"policies"> = {
  list: async ({ limit, cursor = "" }, { env }) => {
    const { id, name, policy } = organizations;
    const rows = await query(
      directoryOf(env)
        .select({ organizationId: id, name, policy })
        .from(organizations)
        .where(gt(id, cursor))
        .orderBy(id)
        .limit(limit + 1),
    );
    return toPage(rows, limit, ({ organizationId }) => organizationId);
  },

  get: async ({ organizationId }, { env }) => (await readPolicy(env, organizationId)).policy,

  set: async ({ organizationId, ...policy }, { env }) => {
    const [stored = refuseUnknown(organizationId)] = await query(
      directoryOf(env)
        .update(organizations)
        .set({ policy, policyVersion: sql`${organizations.policyVersion} + 1` })
        .where(eq(organizations.id, organizationId))
        .returning(VERSIONED),
    );
    await distribute(env, organizationId, stored).catch((error) => {
      console.error(`The policy of ${organizationId} did not reach every object: ${messageOf(error)}`);
      refuse("unavailable", "The policy is stored, but is not yet in force everywhere. Send it again.");
    });
    return stored.policy;
  },
};
