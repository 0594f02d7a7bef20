// How code comes to run: it is built, deployed and enabled. Schedules and webhooks' tokens follow in the same change.
import { type Actor, auditEntry } from "../../core/audit.ts";
import { refuse } from "../../core/errors.ts";
import type { WorkflowManifest } from "../../core/manifest.ts";
import type { DeploymentView } from "../../core/operations/deployments.ts";
import type { EnablementPreview } from "../../core/operations/enablements.ts";
import type { Enablement, Enabler } from "../../core/routing.ts";
import { Turns } from "../shared/turns.ts";
import { buildCommit } from "./build.ts";
import { withAlerts } from "./deploy-alerts.ts";
import type { Deployment } from "./deployments.ts";
import type { DraftBuild } from "./draft-builds.ts";
import type { Consenter } from "./enablements.ts";
import type { Change } from "./facts.ts";
import { checkOperatorBindings } from "./operator-bindings.ts";
import type { Stores } from "./stores.ts";
import { checkSharedWebhooks, projectsOwn, viewOfDeployment, webhooksOf } from "./triggers.ts";

export class Releases {
  readonly #stores: Stores;
  readonly #change: Change;
  readonly #builds = new Turns();

  constructor(stores: Stores, change: Change) {
    this.#stores = stores;
    this.#change = change;
  }

  /** Deploys take turns, so the last one asked for is the one that stays live. */
  deploy(commitSha: string, deployer: Consenter, enable: boolean): Promise<DeploymentView> {
    const askedAtMs = Date.now();
    return this.#builds.take("live", () =>
      withAlerts(this.#stores.placement, commitSha, this.#deploy(commitSha, deployer, enable, askedAtMs)),
    );
  }

  /** `owner` is whose the commit is, where it is private. */
  buildDraft(commitSha: string, member: Enabler, owner = member.id): Promise<DraftBuild> {
    const { placement, draftBuilds } = this.#stores;
    return this.#builds.take(member.id, async () => {
      const slot = draftBuilds.slotOf(member) ?? (await this.#change(() => draftBuilds.assign(member)));
      const deployment =
        draftBuilds.ofCommit(slot, commitSha) ??
        draftBuilds.add(slot, await buildCommit(placement, placement.sandboxOfShard(slot), commitSha, owner));
      return { slot, deployment };
    });
  }

  preview(workflowName: string, memberId: string | undefined): EnablementPreview {
    return this.#stores.enablements.preview(...this.#liveWorkflow(workflowName), memberId);
  }

  enable(workflowName: string, digest: string, consenter: Consenter, member?: Enabler): Promise<void> {
    return this.#change((nowMs) => {
      this.#stores.enablements.enable(...this.#liveWorkflow(workflowName), digest, consenter, member);
      const enablements = this.#armTriggers(nowMs);
      if (!member) checkSharedWebhooks(workflowName, projectsOwn(enablements));
    });
  }

  disable(workflowName: string, memberId: string | undefined, actor: Actor): Promise<void> {
    const { enablements, secrets, schedules } = this.#stores;
    return this.#change((nowMs) => {
      // A member has no other way to be rid of a URL that has got out.
      const own = enablements
        .all()
        .filter((one) => memberId && one.member?.id === memberId && one.workflow.name === workflowName);
      for (const name of webhooksOf(own).keys()) secrets.deleteWebhookToken(name);
      enablements.disable(workflowName, memberId, actor);
      schedules.follow(enablements.all(), nowMs);
    });
  }

  async #deploy(commitSha: string, deployer: Consenter, enable: boolean, askedAtMs: number): Promise<DeploymentView> {
    const { placement, audit, deployments, enablements, secrets } = this.#stores;
    const earlier = deployments.buildOf(commitSha);
    const isStored = earlier && (await placement.bucket().head(placement.key("bundles", earlier.bundleHash)));
    const build = isStored ? earlier : await buildCommit(placement, placement.sandbox("build"), commitSha);
    checkOperatorBindings(build.manifest);
    return this.#change((nowMs) => {
      const { actor } = deployer;
      const deployment = deployments.activate(build, actor.id, nowMs);
      audit.add(auditEntry(actor, "deployment.created", deployment.id, { commitSha }));
      enablements.follow(deployment, actor, enable ? deployer : undefined);
      const enabled = projectsOwn(this.#armTriggers(nowMs, askedAtMs));
      return viewOfDeployment(deployment, enabled, (name) => !!secrets.get(name));
    });
  }

  /** Gives what is enabled its schedules and its webhooks' tokens, and returns it. */
  #armTriggers(nowMs: number, askedAtMs?: number): Enablement[] {
    const enablements = this.#stores.enablements.all();
    this.#stores.schedules.follow(enablements, nowMs, askedAtMs);
    for (const name of webhooksOf(enablements).keys()) this.#stores.secrets.ensureWebhookToken(name, nowMs);
    return enablements;
  }

  #liveWorkflow(name: string): [Deployment, WorkflowManifest] {
    const live = this.#stores.deployments.live();
    const workflow = live?.manifest.workflows.find((candidate) => candidate.name === name);
    return live && workflow
      ? [live, workflow]
      : refuse("not_found", `There is no workflow "${name}" in the live deployment.`);
  }
}
