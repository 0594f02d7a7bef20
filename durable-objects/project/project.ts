// A project's settings: who has a part in it, what is deployed and enabled, and its secrets. A change that bears on
// starts raises its version, and is answered only when every shard has that, so none slips through on older settings.

import { DurableObject } from "cloudflare:workers";
import type { Limits, OwnLimits } from "../../core/access/limits.ts";
import { Declaration, type Holding } from "../../core/access/role.ts";
import { type Actor, auditEntry } from "../../core/audit.ts";
import type { DeploymentPlan } from "../../core/engine/run.ts";
import { type Answer, answer, invariant, refuse } from "../../core/errors.ts";
import { isDraftSlot, newToken, SLOT_COUNT } from "../../core/ids.ts";
import { QUEUE_WEIGHT_MAX, SECRETS_MAX_COUNT } from "../../core/limits.ts";
import type { WorkflowManifest } from "../../core/manifest.ts";
import type { MembershipView, TokenView } from "../../core/operations/access.ts";
import type { DeploymentView, ListedDeployment, Settings } from "../../core/operations/deployments.ts";
import type { EnablementPreview } from "../../core/operations/enablements.ts";
import type { SecretView } from "../../core/operations/secrets.ts";
import { Placement, projectOfObject } from "../../core/placement.ts";
import type { TenantPolicy, VersionedPolicy } from "../../core/policy.ts";
import type { Secret, SecretsCommand } from "../../core/protocol/link.ts";
import type { Enablement, Enabler, Routing, ShardSettings, Target } from "../../core/routing.ts";
import { type ResealCount, sealerOf } from "../../core/sealing.ts";
import { secretNamesOf } from "../../core/webhooks/config.ts";
import type { Env } from "../env.ts";
import { Turns } from "../repository/turns.ts";
import { AuditOutbox } from "../shared/audit-outbox.ts";
import { migrate, schemaVersion } from "../shared/migrate.ts";
import { operationsOf } from "../shared/operations.ts";
import { ProjectAlarm } from "./alarm.ts";
import { buildCommit } from "./build.ts";
import { withAlerts } from "./deploy-alerts.ts";
import { type Deployment, Deployments, planOfDeployment, targetsOf } from "./deployments.ts";
import { type DraftBuild, DraftBuilds } from "./draft-builds.ts";
import { type Consenter, Enablements, previewOf } from "./enablements.ts";
import { Holders, type NewToken } from "./holders.ts";
import { checkOperatorBindings } from "./operator-bindings.ts";
import { type KeyedSchedule, Schedules } from "./schedules.ts";
import { SCHEMA } from "./schema.ts";
import { checkSharedWebhooks, toolsOf, viewOfDeployment, webhooksOf } from "./triggers.ts";
import { Vault } from "./vault.ts";

export interface Identity {
  organizationId: string;
  /** Whether its organization is the operator's. */
  isOperator: boolean;
  name: string;
  slots: number[];
}

const projectsOwn = (enablements: Enablement[]): Target[] => enablements.filter(({ member }) => !member);

export class Project extends DurableObject<Env> {
  readonly #placement = new Placement(this.env, projectOfObject(this.ctx.id));
  readonly #deployments = new Deployments(this.ctx.storage.sql);
  readonly #draftBuilds = new DraftBuilds(this.ctx.storage.sql);
  readonly #audit = new AuditOutbox(this.ctx.storage.kv, this.#placement.projectId, () => this.#placement.database());
  readonly #enablements = new Enablements(this.ctx.storage.sql, this.#deployments, this.#audit);
  readonly #holders = new Holders(this.ctx.storage, this.#audit);
  readonly #sealer = sealerOf(this.env);
  readonly #secrets = new Vault(this.ctx.storage.sql, this.#sealer, this.#placement.projectId, "secret");
  readonly #webhookTokens = new Vault(this.ctx.storage.sql, this.#sealer, this.#placement.projectId, "webhook_token");
  readonly #builds = new Turns();
  readonly #schedules = new Schedules(this.ctx.storage.sql, (due) =>
    operationsOf(this.ctx).schedulesAreDue(this.#placement.projectId, due),
  );
  readonly #alarm = new ProjectAlarm(this.ctx.storage, this.#schedules, {
    version: () => this.#version(),
    tellShards: () => this.#tellShards(),
  });

  constructor(ctx: DurableObjectState, env: Env) {
    super(ctx, env);
    // Anyone can ask for a project that does not exist, and that must store nothing.
    if (schemaVersion(ctx.storage) > 0) migrate(ctx.storage, SCHEMA);
  }

  create({ shards, ...owner }: Omit<Identity, "slots"> & { shards: number }): void {
    invariant(this.#version() === 0, "a project was created twice");
    migrate(this.ctx.storage, SCHEMA);
    const slots = Array.from({ length: SLOT_COUNT }, (_, slot) => slot % shards);
    this.ctx.storage.kv.put("identity", { ...owner, slots } satisfies Identity);
    this.ctx.storage.kv.put("version", 1);
  }

  identity(): Identity {
    const identity = this.ctx.storage.kv.get<Identity>("identity");
    invariant(identity, "the project does not exist");
    return identity;
  }

  /** Undefined when there is nothing newer than `knownVersion`, which for 0 means that there is no such project. */
  routing(knownVersion: number): Routing | undefined {
    const version = this.#version();
    if (version <= knownVersion) return undefined;
    const { organizationId, name } = this.identity();
    const live = this.#deployments.live();
    const enablements = this.#enablements.all();
    const webhooks: Routing["webhooks"] = new Map();
    for (const [name, webhook] of webhooksOf(enablements)) {
      const token = this.#webhookTokens.get(name);
      const secrets = new Map(secretNamesOf(webhook.config).map((secret) => [secret, this.#secrets.get(secret)]));
      invariant(token, `the webhook ${name} has no token`);
      webhooks.set(name, { ...webhook, token, secrets });
    }
    const workflows = live && new Map(targetsOf(live).map((target) => [target.workflow.name, target]));
    return {
      version,
      organizationId,
      name,
      slots: this.#slots(),
      workflows,
      triggerKinds: live?.manifest.triggerKinds,
      enablements,
      webhooks,
      tools: toolsOf(projectsOwn(enablements)),
      mcp: live?.manifest.mcp,
    };
  }

  shardSettings(): ShardSettings {
    const ids = new Set(
      [this.#deployments.live()?.id ?? [], this.#enablements.all().map((t) => t.deploymentId)].flat(),
    );
    const deployments = [...ids].map((id) => this.#planOf(id));
    const { organizationId, slots } = this.identity();
    const { maxConcurrentJobs, maxActiveRuns } = this.#policy();
    const shardCount = new Set(slots).size;
    return { version: this.#version(), organizationId, shardCount, maxConcurrentJobs, maxActiveRuns, deployments };
  }

  /** A project that does not exist yet is given the policy by whoever is creating it. */
  async setPolicy(policy: VersionedPolicy): Promise<void> {
    const { kv } = this.ctx.storage;
    if (this.#version() === 0) return;
    await this.#change(() => {
      if (policy.version > (kv.get<VersionedPolicy>("policy")?.version ?? 0)) kv.put("policy", policy);
    });
  }

  planOf(deploymentId: string): Promise<Answer<DeploymentPlan>> {
    return answer(() => this.#planOf(deploymentId));
  }

  /** Deploys take turns, so the last one asked for is the one that stays live. */
  deploy(commitSha: string, deployer: Consenter, enable: boolean): Promise<Answer<DeploymentView>> {
    const askedAtMs = Date.now();
    return this.#builds.take("live", () =>
      answer(() => withAlerts(this.#placement, commitSha, this.#deploy(commitSha, deployer, enable, askedAtMs))),
    );
  }

  buildDraft(commitSha: string, member: Enabler): Promise<Answer<DraftBuild>> {
    const drafts = this.#draftBuilds;
    return this.#builds.take(member.id, () =>
      answer(async () => {
        const slot = drafts.slotOf(member) ?? (await this.#change(() => drafts.assign(member)));
        const deployment =
          drafts.ofCommit(slot, commitSha) ??
          drafts.add(
            slot,
            await buildCommit(this.#placement, this.#placement.sandboxOfShard(slot), commitSha, member.id),
          );
        return { slot, deployment };
      }),
    );
  }

  isOwnersDraft(slot: number): boolean {
    return this.#draftBuilds.isOwners(slot);
  }

  deployedCommits(): string[] {
    return this.#deployments.commits();
  }

  deployments(afterId: string | undefined, limit: number): ListedDeployment[] {
    return this.#deployments.list(afterId, limit);
  }

  settings(): Settings {
    return { deployOnPush: true, ...this.ctx.storage.kv.get<Partial<Settings>>("settings") };
  }

  changeSettings(changes: Partial<Settings>, actor: Actor): Settings {
    this.ctx.storage.kv.put("settings", { ...this.settings(), ...changes });
    this.#audit.add(auditEntry(actor, "settings.changed", this.#placement.projectId, changes));
    return this.settings();
  }

  preview(workflowName: string, isForMember: boolean): Promise<Answer<EnablementPreview>> {
    return answer(() => previewOf(...this.#liveWorkflow(workflowName), isForMember));
  }

  enable(workflowName: string, digest: string, consenter: Consenter, member?: Enabler): Promise<Answer<void>> {
    return answer(() =>
      this.#change((nowMs) => {
        this.#enablements.enable(...this.#liveWorkflow(workflowName), digest, consenter, member);
        const enablements = this.#armTriggers(nowMs);
        if (!member) checkSharedWebhooks(workflowName, projectsOwn(enablements));
      }),
    );
  }

  disable(workflowName: string, memberId: string | undefined, actor: Actor): Promise<Answer<void>> {
    return answer(() =>
      this.#change((nowMs) => {
        // A member has no other way to be rid of a URL that has got out.
        const own = this.#enablements
          .all()
          .filter((one) => memberId && one.member?.id === memberId && one.workflow.name === workflowName);
        for (const name of webhooksOf(own).keys()) this.#webhookTokens.delete(name);
        this.#enablements.disable(workflowName, memberId, actor);
        this.#schedules.follow(this.#enablements.all(), nowMs);
      }),
    );
  }

  schedules(afterKey: string, limit: number, memberId?: string): KeyedSchedule[] {
    return this.#schedules.list(afterKey, limit, memberId);
  }

  /** What a workflow of a deployment may use, and whether that member, or else the project, ever agreed to that. */
  declarationOf(
    deploymentId: string,
    workflowName: string,
    memberId?: string,
  ): { declaration: Declaration; wasAgreed: boolean } {
    const deployment = this.#draftBuilds.get(deploymentId) ?? this.#deployments.get(deploymentId);
    const workflow = deployment.manifest.workflows.find(({ name }) => name === workflowName);
    return {
      declaration: Declaration.parse(workflow ?? {}),
      wasAgreed: this.#enablements.wasAgreed(deployment, workflowName, memberId),
    };
  }

  membership(memberId: string): MembershipView | undefined {
    return this.#holders.membership(memberId);
  }

  memberships(after: string, limit: number): MembershipView[] {
    return this.#holders.memberships(after, limit);
  }

  setMembership(memberId: string, holding: Holding, actor: Actor): MembershipView {
    return this.#holders.setMembership(memberId, holding, actor);
  }

  /** Access ends first. Where the rest fails, asking again finishes it. */
  async deleteMembership(memberId: string, actor: Actor): Promise<boolean> {
    const wasThere = this.#holders.deleteMembership(memberId, actor);
    await this.#placement.connections().forgetMember(memberId, actor);
    return wasThere;
  }

  token(id: string): TokenView | undefined {
    return this.#holders.token(id);
  }

  useToken(hash: string): TokenView | undefined {
    return this.#holders.useToken(hash, Date.now());
  }

  tokens(after: string, limit: number): TokenView[] {
    return this.#holders.tokens(after, limit);
  }

  addToken(token: NewToken, hash: string, actor: Actor): Promise<Answer<void>> {
    return answer(() => this.#holders.addToken(token, hash, actor));
  }

  deleteToken(id: string, actor: Actor): boolean {
    return this.#holders.deleteToken(id, actor);
  }

  defaultLimits(): OwnLimits {
    return this.#holders.defaultLimits();
  }

  limitsOf(holderId: string): Limits | undefined {
    return this.#holders.limitsOf(holderId);
  }

  setLimits(holderId: string, limits: OwnLimits, actor: Actor): void {
    this.#holders.setLimits(holderId, limits, actor);
  }

  flushAudit(): Promise<Answer<void>> {
    return answer(() => this.#audit.flush());
  }

  bundleOf(deploymentId: string, shard: number): Promise<Answer<string>> {
    return answer(() => this.#deploymentFor(shard, deploymentId).bundleHash);
  }

  /** Only those that the deployment declares, and none for a draft. */
  secretsOf(deploymentId: string, shard: number): Promise<Answer<SecretsCommand>> {
    return answer(() => {
      const declared = this.#deploymentFor(shard, deploymentId).manifest.secrets;
      const secrets = (isDraftSlot(shard) ? [] : declared).flatMap(({ name }) => {
        const value = this.#secrets.get(name);
        return value === undefined ? [] : { name, value };
      });
      const { queueWeight = this.identity().isOperator ? QUEUE_WEIGHT_MAX : 1 } = this.#policy();
      return { type: "secrets", deploymentId, projectVersion: this.#version(), secrets, queueWeight };
    });
  }

  listSecrets(): SecretView[] {
    return this.#secrets.list();
  }

  /** All or none. Gives the time of the change. */
  setSecrets(secrets: Secret[], actor: Actor): Promise<Answer<string>> {
    return answer(() =>
      this.#change((nowMs) => {
        for (const { name, value } of secrets) this.#secrets.set(name, value, nowMs);
        if (this.#secrets.list().length > SECRETS_MAX_COUNT) {
          refuse("too_large", `A project holds at most ${SECRETS_MAX_COUNT} secrets. Delete some first.`);
        }
        for (const { name } of secrets) this.#audit.add(auditEntry(actor, "secret.set", name));
        return new Date(nowMs).toISOString();
      }),
    );
  }

  /** No value changes, so the version stays. */
  reseal(keyId: string, actor: Actor): Promise<Answer<ResealCount>> {
    return answer(() => {
      this.#sealer.checkCurrent(keyId);
      if (this.#version() === 0) return { resealed: 0, left: 0 };
      return this.ctx.storage.transactionSync(() => {
        const [secrets, tokens] = [this.#secrets.reseal(), this.#webhookTokens.reseal()];
        const resealed = secrets.resealed + tokens.resealed;
        if (resealed > 0) this.#audit.add(auditEntry(actor, "master_key.resealed", keyId, { resealed }));
        return { resealed, left: secrets.left + tokens.left };
      });
    });
  }

  deleteSecret(name: string, actor: Actor): Promise<Answer<void>> {
    return answer(() =>
      this.#change(() => {
        if (!this.#secrets.delete(name)) refuse("not_found", `There is no secret named ${name}.`);
        this.#audit.add(auditEntry(actor, "secret.deleted", name));
      }),
    );
  }

  rotateWebhook(name: string, actor: Actor): Promise<void> {
    return this.#change((nowMs) => {
      this.#webhookTokens.set(name, newToken(), nowMs);
      this.#audit.add(auditEntry(actor, "webhook.rotated", name));
    });
  }

  override alarm(): Promise<void> {
    return this.#alarm.ring();
  }

  async reviveAlarm(): Promise<void> {
    if (this.#version() > 0) await this.#alarm.revive();
  }

  #planOf(id: string): DeploymentPlan {
    return planOfDeployment(this.#deployments.get(id));
  }

  #slots(): number[] {
    return [...this.identity().slots, ...this.#draftBuilds.slots()];
  }

  #deploymentFor(shard: number, id: string): Deployment {
    return isDraftSlot(shard) ? this.#draftBuilds.getInSlot(shard, id) : this.#deployments.get(id);
  }

  #policy(): TenantPolicy {
    return this.ctx.storage.kv.get<VersionedPolicy>("policy")?.policy ?? {};
  }

  #version(): number {
    return this.ctx.storage.kv.get<number>("version") ?? 0;
  }

  async #deploy(commitSha: string, deployer: Consenter, enable: boolean, askedAtMs: number): Promise<DeploymentView> {
    const earlier = this.#deployments.buildOf(commitSha);
    const isStored =
      earlier && (await this.#placement.bucket().head(this.#placement.key("bundles", earlier.bundleHash)));
    const build = isStored ? earlier : await buildCommit(this.#placement, this.#placement.sandbox("build"), commitSha);
    checkOperatorBindings(build.manifest);
    return this.#change((nowMs) => {
      const { actor } = deployer;
      const deployment = this.#deployments.activate(build, actor.id, nowMs);
      this.#audit.add(auditEntry(actor, "deployment.created", deployment.id, { commitSha }));
      this.#enablements.follow(deployment, actor, enable ? deployer : undefined);
      return viewOfDeployment(
        deployment,
        projectsOwn(this.#armTriggers(nowMs, askedAtMs)),
        (name) => !!this.#secrets.get(name),
      );
    });
  }

  /** Gives what is enabled its schedules and its webhooks' tokens, and returns it. */
  #armTriggers(nowMs: number, askedAtMs?: number): Enablement[] {
    const enablements = this.#enablements.all();
    this.#schedules.follow(enablements, nowMs, askedAtMs);
    for (const name of webhooksOf(enablements).keys()) {
      if (!this.#webhookTokens.get(name)) this.#webhookTokens.set(name, newToken(), nowMs);
    }
    return enablements;
  }

  #liveWorkflow(name: string): [Deployment, WorkflowManifest] {
    const live = this.#deployments.live();
    const workflow = live?.manifest.workflows.find((candidate) => candidate.name === name);
    return live && workflow
      ? [live, workflow]
      : refuse("not_found", `There is no workflow "${name}" in the live deployment.`);
  }

  async #change<Result>(write: (nowMs: number) => Result): Promise<Result> {
    const nowMs = Date.now();
    const result = this.ctx.storage.transactionSync(() => {
      this.ctx.storage.kv.put("version", this.#version() + 1);
      return write(nowMs);
    });
    await this.#alarm.publish();
    return result;
  }

  async #tellShards(): Promise<number> {
    const settings = this.shardSettings();
    const shards = new Set(this.#slots());
    await Promise.all([...shards].map((index) => this.#placement.shard(index).configure(settings)));
    return settings.version;
  }
}
