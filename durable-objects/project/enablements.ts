// An enablement lets a workflow's triggers start runs of one deployment. The project's own follows new deployments
// while what was agreed to stays the same, and otherwise stays put. A member's is pinned to its commit.
import { type Access, accessOf, excessOf } from "../../core/access/access.ts";
import { Declaration } from "../../core/access/role.ts";
import { type Actor, auditEntry } from "../../core/audit.ts";
import { refuse } from "../../core/errors.ts";
import { sha256Hex } from "../../core/ids.ts";
import type { WorkflowManifest } from "../../core/manifest.ts";
import type { EnablementPreview } from "../../core/operations/enablements.ts";
import type { Enablement, Enabler } from "../../core/routing.ts";
import type { AuditOutbox } from "../shared/audit-outbox.ts";
import { type Deployment, type Deployments, targetsOf } from "./deployments.ts";

/** One more is refused, since every edge holds them all. */
const MEMBER_ENABLEMENTS_MAX_COUNT = 2000;

type Row = { workflow_name: string; deployment_id: string; digest: string; member: string | null };

/** Whoever agrees, with what they hold. */
export interface Consenter {
  actor: Actor;
  access: Access;
}

export function previewOf(
  { commitSha, manifest }: Deployment,
  workflow: WorkflowManifest,
  isForMember: boolean,
): EnablementPreview {
  const { name: workflowName, triggers, agents, connections, documents, permissions } = workflow;
  const secrets = manifest.secrets.map(({ name }) => name).sort();
  // A tool's title and description are only wording.
  const exposed = triggers.map(({ kind, config, reach }) => [
    kind,
    { ...config, title: undefined, description: undefined, reach },
  ]);
  const agreed = [
    exposed,
    secrets,
    agents ?? [],
    connections ?? [],
    documents ?? [],
    permissions ?? [],
    isForMember && commitSha,
  ];
  return {
    workflowName,
    commitSha,
    triggers,
    secrets,
    agents,
    connections,
    documents,
    permissions,
    digest: sha256Hex(JSON.stringify(agreed)),
  };
}

/** The project's runs hold all that their workflow declares, so agreeing to that is handing it out. */
export function handedOutBy(workflow: Declaration & Pick<WorkflowManifest, "triggers">): Declaration[] {
  // Its runs are given the inputs and errors of others' runs.
  const told = workflow.triggers.some(({ kind }) => kind === "run.failed") ? [{ permissions: ["runs:read"] }] : [];
  return [Declaration.parse(workflow), ...told];
}

function checkConsenter(workflow: WorkflowManifest, { access }: Consenter): void {
  const excess = access.permissions.has("automations:write")
    ? excessOf(accessOf(handedOutBy(workflow), {}), access)
    : "the permission automations:write";
  if (excess) refuse("forbidden", `Enabling ${workflow.name} takes ${excess}, which you do not hold.`);
}

export class Enablements {
  readonly #sql: SqlStorage;
  readonly #deployments: Deployments;
  readonly #audit: AuditOutbox;

  constructor(sql: SqlStorage, deployments: Deployments, audit: AuditOutbox) {
    this.#sql = sql;
    this.#deployments = deployments;
    this.#audit = audit;
  }

  all(): Enablement[] {
    const query = `SELECT workflow_name, deployment_id, NULL AS member FROM enablements
      UNION ALL SELECT workflow_name, deployment_id, member FROM member_enablements`;
    const rows = this.#sql.exec<Omit<Row, "digest">>(query).toArray();
    return [...Map.groupBy(rows, (row) => row.deployment_id)].flatMap(([id, ofDeployment]) => {
      const targets = new Map(targetsOf(this.#deployments.get(id)).map((target) => [target.workflow.name, target]));
      return ofDeployment.flatMap(({ workflow_name, member }) => {
        const target = targets.get(workflow_name);
        return target ? { ...target, member: member ? JSON.parse(member) : undefined } : [];
      });
    });
  }

  /** For that member, or else for the project. */
  preview(live: Deployment, workflow: WorkflowManifest, memberId: string | undefined): EnablementPreview {
    const preview = previewOf(live, workflow, memberId !== undefined);
    const enabled = this.all().find((one) => one.workflow.name === workflow.name && one.member?.id === memberId);
    if (!enabled || enabled.deploymentId === live.id) return preview;
    const { workflowName, digest, ...earlier } = previewOf(
      this.#deployments.get(enabled.deploymentId),
      enabled.workflow,
      false,
    );
    return { ...preview, earlier };
  }

  /** Whether that member, or else the project, ever agreed to this. Runs outlive their enablement. */
  wasAgreed({ id, commitSha }: Deployment, workflowName: string, memberId: string | undefined): boolean {
    return memberId
      ? this.#has(
          "member_consents WHERE member_id = ? AND workflow_name = ? AND commit_sha = ?",
          memberId,
          workflowName,
          commitSha,
        )
      : this.#has("consents WHERE deployment_id = ? AND workflow_name = ?", id, workflowName);
  }

  /**
   * For a deployment that has just gone live. With a consenter, what is new or changed is enabled too, but for what
   * someone has disabled.
   */
  follow(deployment: Deployment, actor: Actor, consenter: Consenter | undefined): void {
    const rows = this.#sql.exec<Omit<Row, "member">>("SELECT * FROM enablements").toArray();
    const earlier = new Map(rows.map((row) => [row.workflow_name, row.digest]));
    for (const workflow of deployment.manifest.workflows.filter(({ triggers }) => triggers.length > 0)) {
      const { digest } = previewOf(deployment, workflow, false);
      if (earlier.get(workflow.name) === digest) this.#put(deployment, workflow, digest);
      else if (consenter && !this.#has("disabled_workflows WHERE workflow_name = ?", workflow.name))
        this.enable(deployment, workflow, digest, consenter);
      earlier.delete(workflow.name);
    }
    for (const workflowName of earlier.keys()) this.#end(workflowName, undefined, actor);
  }

  enable(
    deployment: Deployment,
    workflow: WorkflowManifest,
    digest: string,
    consenter: Consenter,
    member?: Enabler,
  ): void {
    const { workflowName, ...preview } = previewOf(deployment, workflow, member !== undefined);
    if (preview.digest !== digest)
      refuse("wrong_state", `${workflowName} is not what that digest was given for. Preview it again.`);
    if (member) this.#putForMember(deployment, workflow, member);
    else {
      if (workflow.triggers.length === 0) refuse("wrong_state", `${workflowName} has no triggers to enable.`);
      checkConsenter(workflow, consenter);
      this.#put(deployment, workflow, digest);
      this.#sql.exec("DELETE FROM disabled_workflows WHERE workflow_name = ?", workflowName);
    }
    this.#audit.add(
      auditEntry(consenter.actor, "enablement.given", workflowName, { ...preview, memberId: member?.id }),
    );
  }

  disable(workflowName: string, memberId: string | undefined, actor: Actor): void {
    this.#end(workflowName, memberId, actor);
    if (!memberId) this.#sql.exec("INSERT OR IGNORE INTO disabled_workflows VALUES (?)", workflowName);
  }

  #has(rows: string, ...values: string[]): boolean {
    return this.#sql.exec(`SELECT 1 FROM ${rows}`, ...values).toArray().length > 0;
  }

  #end(workflowName: string, memberId: string | undefined, actor: Actor): void {
    const { rowsWritten } = memberId
      ? this.#sql.exec(
          "DELETE FROM member_enablements WHERE workflow_name = ? AND member_id = ?",
          workflowName,
          memberId,
        )
      : this.#sql.exec("DELETE FROM enablements WHERE workflow_name = ?", workflowName);
    if (rowsWritten === 0) refuse("not_found", `${workflowName} has no such enablement.`);
    this.#audit.add(auditEntry(actor, "enablement.ended", workflowName, { memberId }));
  }

  #put({ id }: Deployment, { name }: WorkflowManifest, digest: string): void {
    this.#sql.exec(
      "INSERT OR REPLACE INTO enablements (workflow_name, deployment_id, digest) VALUES (?, ?, ?)",
      name,
      id,
      digest,
    );
    this.#sql.exec("INSERT OR IGNORE INTO consents VALUES (?, ?)", id, name);
  }

  #putForMember({ id, commitSha }: Deployment, { name, triggers }: WorkflowManifest, member: Enabler): void {
    // A tool always runs as whoever calls it.
    if (triggers.every(({ kind }) => kind === "tool"))
      refuse("wrong_state", `${name} has no trigger that could start a run for you while you are away.`);
    this.#sql.exec(
      "INSERT OR REPLACE INTO member_enablements VALUES (?, ?, ?, ?)",
      name,
      member.id,
      id,
      JSON.stringify(member),
    );
    this.#sql.exec("INSERT OR IGNORE INTO member_consents VALUES (?, ?, ?)", member.id, name, commitSha);
    const { count } = this.#sql.exec<{ count: number }>("SELECT count(*) AS count FROM member_enablements").one();
    if (count > MEMBER_ENABLEMENTS_MAX_COUNT)
      refuse("too_large", `A project holds at most ${MEMBER_ENABLEMENTS_MAX_COUNT} enablements of members.`);
  }
}
