// The objects without the routes, which would add seconds to every test file.
import { DurableObject } from "cloudflare:workers";
import type { PushOutcome, PushRound } from "../../core/inbox.ts";
import type { Activation } from "../../core/protocol/activations.ts";
import type { Env } from "../../durable-objects/env.ts";
import { Operations as NoTriggers } from "../support/no-triggers.ts";

export { Alerts } from "../../durable-objects/alerts/alerts.ts";
export { Connections } from "../../durable-objects/connections/connections.ts";
export { Inbox } from "../../durable-objects/inbox/inbox.ts";
export { Models } from "../../durable-objects/models/models.ts";
export { Organization } from "../../durable-objects/organization/organization.ts";
export { Project } from "../../durable-objects/project/project.ts";
export { Repository } from "../../durable-objects/repository/repository.ts";
export { Runs } from "../../durable-objects/runs/runs.ts";
export { Session } from "../../durable-objects/session/session.ts";

/** There are no containers here. */
export class Sandbox extends DurableObject {
  delete() {}
}

export class Operations extends NoTriggers {
  /** Nobody has a device here. */
  sendPushes(_projectId: string, _round: PushRound): PushOutcome {
    return { failedIds: [] };
  }

  async schedulesAreDue(projectId: string, due: Activation[]) {
    return (await import("../../worker/triggers/schedule.ts")).fireSchedules(this.env as Env, projectId, due);
  }
}
