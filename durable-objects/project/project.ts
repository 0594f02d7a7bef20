// A project's settings: who has a part in it, what is deployed and enabled, and its secrets. A change that bears on
// starts raises its version, and is answered only when every shard has that, so none slips through on older settings.

import { DurableObject } from "cloudflare:workers";
import type { Limits, OwnLimits } from "../../core/access/limits.ts";
import type { Holding } from "../../core/access/role.ts";
import type { Actor, AuditEntry } from "../../core/audit.ts";
import type { DeploymentPlan } from "../../core/engine/run.ts";
import { type Answer, answer, invariant } from "../../core/errors.ts";
import type { MembershipView, TokenView } from "../../core/operations/access.ts";
import type { DeploymentView, ListedDeployment, Settings } from "../../core/operations/deployments.ts";
import type { EnablementPreview } from "../../core/operations/enablements.ts";
import type { SecretView } from "../../core/operations/secrets.ts";
import type { VersionedPolicy } from "../../core/policy.ts";
import type { Secret, SecretsCommand } from "../../core/protocol/link.ts";
import type { Enabler, Routing, ShardSettings } from "../../core/routing.ts";
import { type ResealCount, sealerOf } from "../../core/sealing.ts";
import type { SessionSummary } from "../../core/sessions/state.ts";
import type { Env } from "../env.ts";
import { migrate, schemaVersion } from "../shared/migrate.ts";
import { ProjectAlarm } from "./alarm.ts";
import { planOfDeployment } from "./deployments.ts";
import type { DraftBuild, Drafter } from "./draft-builds.ts";
import type { Consenter } from "./enablements.ts";
import type { Identity, NewIdentity } from "./facts.ts";
import { type BuildChoice, type BuiltWorkflow, builtWorkflow } from "./graphs.ts";
import type { NewToken } from "./holders.ts";
import { Releases } from "./releases.ts";
import type { KeyedSchedule } from "./schedules.ts";
import { SCHEMA } from "./schema.ts";
import {
  admitSession,
  findSessions,
  listSession,
  type SessionFilter,
  sessionsArchivedBefore,
  unlistSession,
} from "./sessions.ts";
import { openStores } from "./stores.ts";
import {
  type AgreedDeclaration,
  declarationOf,
  deploymentFor,
  routingOf,
  secretsFor,
  shardSettingsOf,
  tellShards,
} from "./views.ts";

export class Project extends DurableObject<Env> {
  readonly #stores = openStores(this.ctx, this.env);
  readonly #releases = new Releases(this.#stores, (write) => this.#change(write));
  readonly #alarm = new ProjectAlarm(this.ctx.storage, this.#stores.schedules, {
    version: () => this.#stores.facts.version(),
    tellShards: () => tellShards(this.#stores),
  });

  constructor(ctx: DurableObjectState, env: Env) {
    super(ctx, env);
    // Anyone can ask for a project that does not exist, and that must store nothing.
    if (schemaVersion(ctx.storage) > 0) migrate(ctx.storage, SCHEMA);
  }

  create(identity: NewIdentity): void {
    invariant(!this.#stores.facts.exists(), "a project was created twice");
    migrate(this.ctx.storage, SCHEMA);
    this.#stores.facts.create(identity);
  }

  identity(): Identity {
    return this.#stores.facts.identity();
  }

  /** Undefined when there is nothing newer than `knownVersion`, which for 0 means that there is no such project. */
  routing(knownVersion: number): Routing | undefined {
    return this.#stores.facts.version() > knownVersion ? routingOf(this.#stores) : undefined;
  }

  shardSettings(): ShardSettings {
    return shardSettingsOf(this.#stores);
  }

  /** A project that does not exist yet is given the policy by whoever is creating it. */
  async setPolicy(policy: VersionedPolicy): Promise<void> {
    if (this.#stores.facts.exists()) await this.#change(() => this.#stores.facts.setPolicy(policy));
  }

  planOf(deploymentId: string): Promise<Answer<DeploymentPlan>> {
    return answer(() => planOfDeployment(this.#stores.deployments.get(deploymentId)));
  }

  deploy(commitSha: string, deployer: Consenter, enable: boolean): Promise<Answer<DeploymentView>> {
    return answer(() => this.#releases.deploy(commitSha, deployer, enable));
  }

  buildDraft(commitSha: string, member: Enabler, owner?: string): Promise<Answer<DraftBuild>> {
    return answer(() => this.#releases.buildDraft(commitSha, member, owner));
  }

  drafterOf(slot: number): Drafter {
    return this.#stores.draftBuilds.drafterOf(slot);
  }

  deployedCommits(): string[] {
    return this.#stores.deployments.commits();
  }

  builtWorkflow(name: string, choice: BuildChoice): Promise<Answer<BuiltWorkflow>> {
    return answer(() => builtWorkflow(this.#stores, name, choice));
  }

  deployments(afterId: string | undefined, limit: number): ListedDeployment[] {
    return this.#stores.deployments.list(afterId, limit);
  }

  settings(): Settings {
    return this.#stores.facts.settings();
  }

  changeSettings(changes: Partial<Settings>, actor: Actor): Settings {
    return this.#stores.facts.changeSettings(changes, actor);
  }

  preview(workflowName: string, memberId?: string): Promise<Answer<EnablementPreview>> {
    return answer(() => this.#releases.preview(workflowName, memberId));
  }

  enable(workflowName: string, digest: string, consenter: Consenter, member?: Enabler): Promise<Answer<void>> {
    return answer(() => this.#releases.enable(workflowName, digest, consenter, member));
  }

  disable(workflowName: string, memberId: string | undefined, actor: Actor): Promise<Answer<void>> {
    return answer(() => this.#releases.disable(workflowName, memberId, actor));
  }

  schedules(afterKey: string, limit: number, memberId?: string): KeyedSchedule[] {
    return this.#stores.schedules.list(afterKey, limit, memberId);
  }

  declarationOf(deploymentId: string, workflowName: string, memberId?: string): AgreedDeclaration {
    return declarationOf(this.#stores, deploymentId, workflowName, memberId);
  }

  listSession(summary: SessionSummary, sequence: number, originId: string = summary.id): void {
    listSession(this.ctx.storage.sql, summary, sequence, originId);
  }

  unlistSession(id: string, originId: string): { hasRelatives: boolean } {
    return unlistSession(this.ctx.storage.sql, id, originId);
  }

  sessionsArchivedBefore(beforeMs: number, limit: number): string[] {
    return sessionsArchivedBefore(this.ctx.storage.sql, beforeMs, limit);
  }

  admitSession(id: string): Promise<Answer<void>> {
    return answer(() => admitSession(this.ctx.storage.sql, id));
  }

  sessions(filter: SessionFilter): SessionSummary[] {
    return findSessions(this.ctx.storage.sql, filter);
  }

  membership(memberId: string): MembershipView | undefined {
    return this.#stores.holders.membership(memberId);
  }

  memberships(after: string, limit: number): MembershipView[] {
    return this.#stores.holders.memberships(after, limit);
  }

  setMembership(memberId: string, holding: Holding, actor: Actor): MembershipView {
    return this.#stores.holders.setMembership(memberId, holding, actor);
  }

  /** Access ends first. Where the rest fails, asking again finishes it. */
  async deleteMembership(memberId: string, actor: Actor): Promise<boolean> {
    const wasThere = this.#stores.holders.deleteMembership(memberId, actor);
    await this.#stores.placement.connections().forgetMember(memberId, actor);
    return wasThere;
  }

  token(id: string): TokenView | undefined {
    return this.#stores.holders.token(id);
  }

  useToken(hash: string): TokenView | undefined {
    return this.#stores.holders.useToken(hash, Date.now());
  }

  tokens(after: string, limit: number): TokenView[] {
    return this.#stores.holders.tokens(after, limit);
  }

  addToken(token: NewToken, hash: string, actor: Actor): Promise<Answer<void>> {
    return answer(() => this.#stores.holders.addToken(token, hash, actor));
  }

  deleteToken(id: string, actor: Actor): boolean {
    return this.#stores.holders.deleteToken(id, actor);
  }

  defaultLimits(): OwnLimits {
    return this.#stores.holders.defaultLimits();
  }

  limitsOf(holderId: string): Limits | undefined {
    return this.#stores.holders.limitsOf(holderId);
  }

  setLimits(holderId: string, limits: OwnLimits, actor: Actor): void {
    this.#stores.holders.setLimits(holderId, limits, actor);
  }

  /** An entry counts once, however often it comes. */
  audit(entries: AuditEntry[]): void {
    for (const entry of entries) this.#stores.audit.add(entry);
  }

  flushAudit(): Promise<Answer<void>> {
    return answer(() => this.#stores.audit.flush());
  }

  bundleOf(deploymentId: string, shard: number): Promise<Answer<string>> {
    return answer(() => deploymentFor(this.#stores, shard, deploymentId).bundleHash);
  }

  secretsOf(deploymentId: string, shard: number): Promise<Answer<SecretsCommand>> {
    return answer(() => secretsFor(this.#stores, shard, deploymentId));
  }

  listSecrets(): SecretView[] {
    return this.#stores.secrets.list();
  }

  /** All or none. Gives the time of the change. */
  setSecrets(secrets: Secret[], actor: Actor): Promise<Answer<string>> {
    return answer(() => this.#change((nowMs) => this.#stores.secrets.set(secrets, actor, nowMs)));
  }

  /** No value changes, so the version stays. */
  reseal(keyId: string, actor: Actor): Promise<Answer<ResealCount>> {
    return answer(() => {
      sealerOf(this.env).checkCurrent(keyId);
      if (!this.#stores.facts.exists()) return { resealed: 0, left: 0 };
      return this.ctx.storage.transactionSync(() => this.#stores.secrets.reseal(keyId, actor));
    });
  }

  deleteSecret(name: string, actor: Actor): Promise<Answer<void>> {
    return answer(() => this.#change(() => this.#stores.secrets.delete(name, actor)));
  }

  rotateWebhook(name: string, actor: Actor): Promise<void> {
    return this.#change((nowMs) => this.#stores.secrets.rotateWebhookToken(name, actor, nowMs));
  }

  override alarm(): Promise<void> {
    return this.#alarm.ring();
  }

  async reviveAlarm(): Promise<void> {
    if (this.#stores.facts.exists()) await this.#alarm.revive();
  }

  async #change<Result>(write: (nowMs: number) => Result): Promise<Result> {
    const nowMs = Date.now();
    const result = this.ctx.storage.transactionSync(() => {
      this.#stores.facts.raiseVersion();
      return write(nowMs);
    });
    await this.#alarm.publish();
    return result;
  }
}
