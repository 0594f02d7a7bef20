// A project's settings: who owns it, what is deployed and enabled, and its secrets. Every change raises its version,
// and is answered only when every shard has that version, so that no start can slip through on older settings.
import { DurableObject } from "cloudflare:workers";
import { type DeploymentPlan, planOf } from "../../core/engine/run.ts";
import { type Answer, answer, invariant, refuse } from "../../core/errors.ts";
import { newToken, SLOT_COUNT } from "../../core/ids.ts";
import { SECRETS_MAX_COUNT } from "../../core/limits.ts";
import type { DeploymentView } from "../../core/operations/deployments.ts";
import type { SecretView } from "../../core/operations/secrets.ts";
import { Placement, projectOfObject } from "../../core/placement.ts";
import type { TenantPolicy, VersionedPolicy } from "../../core/policy.ts";
import type { SecretsCommand } from "../../core/protocol/link.ts";
import type { Routing, ShardSettings } from "../../core/routing.ts";
import { Sealer } from "../../core/sealing.ts";
import type { Env } from "../env.ts";
import { migrate, schemaVersion } from "../shared/migrate.ts";
import { buildCommit } from "./build.ts";
import { Deployments, targetsOf } from "./deployments.ts";
import { SCHEMA } from "./schema.ts";
import { toolsOf, viewOfDeployment, webhooksOf } from "./triggers.ts";
import { Vault } from "./vault.ts";

const PUBLISH_RETRY_MS = 5000;

export interface Identity {
  organizationId: string;
  /** Whether its organization is the operator's. */
  isOperator: boolean;
  name: string;
  slots: number[];
}

export class Project extends DurableObject<Env> {
  readonly #placement = new Placement(this.env, projectOfObject(this.ctx.id));
  readonly #deployments = new Deployments(this.ctx.storage.sql);
  readonly #sealer = new Sealer(this.env.MASTER_KEY);
  readonly #secrets = new Vault(this.ctx.storage.sql, this.#sealer, this.#placement.projectId, "secret");
  readonly #webhookTokens = new Vault(this.ctx.storage.sql, this.#sealer, this.#placement.projectId, "webhook_token");
  #lastDeploy: Promise<unknown> = Promise.resolve();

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
    const { organizationId, name, slots } = this.identity();
    const live = this.#deployments.live();
    const enabled = this.#deployments.enabled();
    const webhooks: Routing["webhooks"] = new Map();
    for (const [name, { config, targets }] of webhooksOf(enabled)) {
      const token = this.#webhookTokens.get(name);
      invariant(token, `the webhook ${name} has no token`);
      webhooks.set(name, { config, targets, token, secret: config.verify && this.#secrets.get(config.verify.secret) });
    }
    const workflows = live && new Map(targetsOf(live).map((target) => [target.workflow.name, target]));
    return { version, organizationId, name, slots, workflows, webhooks, tools: toolsOf(enabled) };
  }

  shardSettings(): ShardSettings {
    const ids = new Set(
      [this.#deployments.live()?.id ?? [], this.#deployments.enabled().map((t) => t.deploymentId)].flat(),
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
  deploy(commitSha: string, options: { enable: boolean; callerId: string }): Promise<Answer<DeploymentView>> {
    const deploying = this.#lastDeploy.then(() => answer(() => this.#deploy(commitSha, options)));
    this.#lastDeploy = deploying.catch(() => {});
    return deploying;
  }

  bundleOf(deploymentId: string): Promise<Answer<string>> {
    return answer(() => this.#deployments.get(deploymentId).bundleHash);
  }

  /** Only those that the deployment declares. */
  secretsOf(deploymentId: string): Promise<Answer<SecretsCommand>> {
    return answer(() => {
      const secrets = this.#deployments.get(deploymentId).manifest.secrets.flatMap(({ name }) => {
        const value = this.#secrets.get(name);
        return value === undefined ? [] : { name, value };
      });
      const { queueWeight } = this.#policy();
      return { type: "secrets", deploymentId, projectVersion: this.#version(), secrets, queueWeight };
    });
  }

  listSecrets(): SecretView[] {
    return this.#secrets.list();
  }

  setSecret(name: string, value: string): Promise<Answer<SecretView>> {
    return answer(() =>
      this.#change((nowMs) => {
        this.#secrets.set(name, value, nowMs);
        if (this.#secrets.list().length > SECRETS_MAX_COUNT) {
          refuse("too_large", `A project holds at most ${SECRETS_MAX_COUNT} secrets. Delete one first.`);
        }
        return { name, updatedAt: new Date(nowMs).toISOString() };
      }),
    );
  }

  deleteSecret(name: string): Promise<Answer<void>> {
    return answer(() =>
      this.#change(() => {
        if (!this.#secrets.delete(name)) refuse("not_found", `There is no secret named ${name}.`);
      }),
    );
  }

  rotateWebhook(name: string): Promise<void> {
    return this.#change((nowMs) => this.#webhookTokens.set(name, newToken(), nowMs));
  }

  /** Finishes telling the shards of a change, after a reset or a failure cut that short. */
  override async alarm(): Promise<void> {
    await this.ctx.storage.setAlarm(Date.now() + PUBLISH_RETRY_MS);
    await this.#publish();
  }

  #planOf(id: string): DeploymentPlan {
    const { commitSha, manifest } = this.#deployments.get(id);
    return { id, commitSha, workflows: manifest.workflows.map(planOf) };
  }

  #policy(): TenantPolicy {
    return this.ctx.storage.kv.get<VersionedPolicy>("policy")?.policy ?? {};
  }

  #version(): number {
    return this.ctx.storage.kv.get<number>("version") ?? 0;
  }

  async #deploy(commitSha: string, options: { enable: boolean; callerId: string }): Promise<DeploymentView> {
    const earlier = this.#deployments.buildOf(commitSha);
    const isStored =
      earlier && (await this.#placement.bucket().head(this.#placement.key("bundles", earlier.bundleHash)));
    const build = isStored ? earlier : await buildCommit(this.#placement, commitSha);
    return this.#change((nowMs) => {
      const deployment = this.#deployments.activate(build, options, nowMs);
      const enabled = this.#deployments.enabled();
      for (const name of webhooksOf(enabled).keys()) {
        if (!this.#webhookTokens.get(name)) this.#webhookTokens.set(name, newToken(), nowMs);
      }
      return viewOfDeployment(deployment, enabled, (name) => !!this.#secrets.get(name));
    });
  }

  async #change<Result>(write: (nowMs: number) => Result): Promise<Result> {
    const nowMs = Date.now();
    const result = this.ctx.storage.transactionSync(() => {
      this.ctx.storage.kv.put("version", this.#version() + 1);
      return write(nowMs);
    });
    await this.ctx.storage.setAlarm(nowMs + PUBLISH_RETRY_MS);
    await this.#publish();
    return result;
  }

  async #publish(): Promise<void> {
    const settings = this.shardSettings();
    const shards = new Set(this.identity().slots);
    await Promise.all([...shards].map((index) => this.#placement.shard(index).configure(settings)));
    if (settings.version === this.#version()) await this.ctx.storage.deleteAlarm();
  }
}
