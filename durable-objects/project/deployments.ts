// A build is made once for a commit. A deployment makes a build live.

import { type DeploymentPlan, planOf } from "../../core/engine/run.ts";
import { refuse } from "../../core/errors.ts";
import { newId } from "../../core/ids.ts";
import type { Manifest } from "../../core/manifest.ts";
import type { ListedDeployment } from "../../core/operations/deployments.ts";
import type { Target } from "../../core/routing.ts";

export interface Build {
  commitSha: string;
  bundleHash: string;
  manifest: Manifest;
  graphsHash?: string;
}

export interface Deployment extends Build {
  id: string;
}

export function targetsOf({ id, commitSha, manifest }: Deployment): Target[] {
  return manifest.workflows.map((workflow) => ({ deploymentId: id, commitSha, workflow }));
}

export function planOfDeployment({ id, commitSha, manifest }: Deployment): DeploymentPlan {
  return { id, commitSha, workflows: manifest.workflows.map(planOf) };
}

export class Deployments {
  readonly #sql: SqlStorage;

  constructor(sql: SqlStorage) {
    this.#sql = sql;
  }

  buildOf(commitSha: string): Build | undefined {
    const [row] = this.#sql
      .exec<{ bundle_hash: string; manifest: string; graphs_hash: string | null }>(
        "SELECT bundle_hash, manifest, graphs_hash FROM builds WHERE commit_sha = ?",
        commitSha,
      )
      .toArray();
    return (
      row && {
        commitSha,
        bundleHash: row.bundle_hash,
        manifest: JSON.parse(row.manifest),
        graphsHash: row.graphs_hash ?? undefined,
      }
    );
  }

  get(id: string): Deployment {
    const [row] = this.#sql
      .exec<{ commit_sha: string }>("SELECT commit_sha FROM deployments WHERE id = ?", id)
      .toArray();
    const build = row && this.buildOf(row.commit_sha);
    return build ? { id, ...build } : refuse("not_found", `There is no deployment ${id}.`);
  }

  live(): Deployment | undefined {
    const [row] = this.#sql.exec<{ id: string }>("SELECT id FROM deployments ORDER BY position DESC LIMIT 1").toArray();
    return row && this.get(row.id);
  }

  commits(): string[] {
    return Array.from(this.#sql.exec("SELECT DISTINCT commit_sha FROM deployments").raw<[string]>(), ([sha]) => sha);
  }

  /** Newest first. */
  list(afterId: string | undefined, limit: number): ListedDeployment[] {
    const query = `SELECT id, commit_sha AS commitSha, created_by AS createdBy, created_at AS atMs FROM deployments
      WHERE position < iif(?1 IS NULL, 1e18, (SELECT position FROM deployments WHERE id = ?1)) ORDER BY position DESC LIMIT ?2`;
    return this.#sql
      .exec<Omit<ListedDeployment, "createdAt"> & { atMs: number }>(query, afterId ?? null, limit)
      .toArray()
      .map(({ atMs, ...deployment }) => ({ ...deployment, createdAt: new Date(atMs).toISOString() }));
  }

  activate(build: Build, callerId: string, nowMs: number): Deployment {
    const { commitSha, bundleHash, manifest, graphsHash } = build;
    const id = newId("dep");
    this.#sql.exec(
      `INSERT INTO builds (commit_sha, bundle_hash, manifest, graphs_hash) VALUES (?, ?, ?, ?)
       ON CONFLICT DO UPDATE SET bundle_hash = excluded.bundle_hash WHERE bundle_hash <> excluded.bundle_hash`,
      commitSha,
      bundleHash,
      JSON.stringify(manifest),
      graphsHash ?? null,
    );
    this.#sql.exec(
      "INSERT INTO deployments (id, commit_sha, created_by, created_at) VALUES (?, ?, ?, ?)",
      id,
      commitSha,
      callerId,
      nowMs,
    );

    return { id, ...build };
  }
}
