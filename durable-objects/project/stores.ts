import { Placement, projectOfObject } from "../../core/placement.ts";
import { sealerOf } from "../../core/sealing.ts";
import type { Env } from "../env.ts";
import { AuditOutbox } from "../shared/audit-outbox.ts";
import { operationsOf } from "../shared/operations.ts";
import { Deployments } from "./deployments.ts";
import { DraftBuilds } from "./draft-builds.ts";
import { Enablements } from "./enablements.ts";
import { Facts } from "./facts.ts";
import { Holders } from "./holders.ts";
import { Schedules } from "./schedules.ts";
import { Secrets } from "./secrets.ts";

/** The parts of a project's storage. Each owns its tables, and opening one reads nothing. */
export interface Stores {
  placement: Placement<Env>;
  audit: AuditOutbox;
  facts: Facts;
  deployments: Deployments;
  draftBuilds: DraftBuilds;
  enablements: Enablements;
  holders: Holders;
  secrets: Secrets;
  schedules: Schedules;
}

export function openStores(ctx: DurableObjectState, env: Env): Stores {
  const { sql, kv } = ctx.storage;
  const placement = new Placement(env, projectOfObject(ctx.id));
  const { projectId } = placement;
  const audit = new AuditOutbox(kv, projectId, () => placement.database());
  const deployments = new Deployments(sql);
  return {
    placement,
    audit,
    facts: new Facts(kv, projectId, audit),
    deployments,
    draftBuilds: new DraftBuilds(sql),
    enablements: new Enablements(sql, deployments, audit),
    holders: new Holders(ctx.storage, audit),
    secrets: new Secrets(sql, sealerOf(env), projectId, audit),
    schedules: new Schedules(sql, (due) => operationsOf(ctx).schedulesAreDue(projectId, due)),
  };
}
