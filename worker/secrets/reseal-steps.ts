// Every place that keeps sealed values has a step here. One that has none loses its values when the old key goes.

import type { Actor } from "../../core/audit.ts";
import { unwrap } from "../../core/errors.ts";
import { connectionsOfOrganization, modelsOfOrganization, Placement } from "../../core/placement.ts";
import type { ResealCount, Sealer } from "../../core/sealing.ts";
import type { Env } from "../../durable-objects/env.ts";
import { resealPushKeys, resealPushSubscriptions } from "../push/keys.ts";
import { resealIdentities, resealProviders } from "../sign-in/reseal.ts";

export interface ResealContext {
  env: Env;
  sealer: Sealer;
  actor: Actor;
  /** The project's or the organization's id, or "directory". */
  id: string;
}

export interface ResealStep {
  /** The directory is visited once, and then each organization and each project. */
  scope: "directory" | "organization" | "project";
  what: string;
  /**
   * Reseals a bounded number of values, and is called again while it both reseals some and leaves some. It must not
   * overwrite a value that changed meanwhile. An object first checks `sealer.keyId` with its own `checkCurrent`.
   */
  reseal(context: ResealContext): Promise<ResealCount>;
}

export const RESEAL_STEPS: ResealStep[] = [
  {
    scope: "project",
    what: "secrets and webhook tokens",
    reseal: async ({ env, sealer, actor, id }) =>
      unwrap(await new Placement(env, id).project().reseal(sealer.keyId, actor)),
  },
  { scope: "directory", what: "sign-in providers' secrets", reseal: resealProviders },
  { scope: "directory", what: "people's tokens at sign-in providers", reseal: resealIdentities },
  { scope: "directory", what: "the key of pushes", reseal: resealPushKeys },
  { scope: "directory", what: "push subscriptions", reseal: resealPushSubscriptions },
  {
    scope: "project",
    what: "connections",
    reseal: async ({ env, sealer, actor, id }) =>
      unwrap(await new Placement(env, id).connections().reseal(sealer.keyId, actor)),
  },
  {
    scope: "organization",
    what: "connections",
    reseal: async ({ env, sealer, actor, id }) =>
      unwrap(await connectionsOfOrganization(env, id).reseal(sealer.keyId, actor)),
  },
  {
    scope: "project",
    what: "alert channels",
    reseal: async ({ env, sealer, actor, id }) =>
      unwrap(await new Placement(env, id).alerts().reseal(sealer.keyId, actor)),
  },
  {
    scope: "organization",
    what: "model providers",
    reseal: async ({ env, sealer, actor, id }) =>
      unwrap(await modelsOfOrganization(env, id).reseal(sealer.keyId, actor)),
  },
];
