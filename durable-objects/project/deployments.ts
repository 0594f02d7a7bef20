// A build is made once for a commit. A deployment makes a build live. An enablement lets a workflow's triggers start
// runs of one deployment: it follows new deployments while what was agreed to stays the same, and otherwise stays put.
import { refuse } from "../../core/errors.ts";
import { newId, sha256Hex } from "../../core/ids.ts";
import type { Manifest, WorkflowManifest } from "../../core/manifest.ts";
import type { Target } from "../../core/routing.ts";

export interface Build {
  commitSha: string;
  bundleHash: string;
  manifest: Manifest;
}

export interface Deployment extends Build {
  id: string;
}

type EnablementRow = { workflow_name: string; deployment_id: string; digest: string };

/** What enabling agrees to. A tool's description is only wording. */
function digestOf({ triggers }: WorkflowManifest, { secrets }: Manifest): string {
  const exposed = triggers.map(({ kind, config }) => [kind, { ...config, description: undefined }]);
  return sha256Hex(JSON.stringify([exposed, secrets.map(({ name }) => name).sort()]));
}

export function targetsOf({ id, commitSha, manifest }: Deployment): Target[] {
  return manifest.workflows.map((workflow) => ({ deploymentId: id, commitSha, workflow }));
}

export class Deployments {
  readonly #sql: SqlStorage;

  constructor(sql: SqlStorage) {
    this.#sql = sql;
  }

  buildOf(commitSha: string): Build | undefined {
    const [row] = this.#sql
      .exec<{ bundle_hash: string; manifest: string }>(
        "SELECT bundle_hash, manifest FROM builds WHERE commit_sha = ?",
        commitSha,
      )
      .toArray();
    return row && { commitSha, bundleHash: row.bundle_hash, manifest: JSON.parse(row.manifest) };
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

  enabled(): Target[] {
    return [...Map.groupBy(this.#enablements(), (row) => row.deployment_id)].flatMap(([id, rows]) => {
      const names = new Set(rows.map((row) => row.workflow_name));
      return targetsOf(this.get(id)).filter(({ workflow }) => names.has(workflow.name));
    });
  }

  activate(build: Build, { enable, callerId }: { enable: boolean; callerId: string }, nowMs: number): Deployment {
    const { commitSha, bundleHash, manifest } = build;
    const id = newId("dep");
    this.#sql.exec(
      `INSERT INTO builds (commit_sha, bundle_hash, manifest) VALUES (?, ?, ?)
       ON CONFLICT DO UPDATE SET bundle_hash = excluded.bundle_hash WHERE bundle_hash <> excluded.bundle_hash`,
      commitSha,
      bundleHash,
      JSON.stringify(manifest),
    );
    this.#sql.exec(
      "INSERT INTO deployments (id, commit_sha, created_by, created_at) VALUES (?, ?, ?, ?)",
      id,
      commitSha,
      callerId,
      nowMs,
    );

    const earlier = new Map(this.#enablements().map((row) => [row.workflow_name, row]));
    this.#sql.exec("DELETE FROM enablements");
    for (const workflow of manifest.workflows.filter(({ triggers }) => triggers.length > 0)) {
      const digest = digestOf(workflow, manifest);
      const before = earlier.get(workflow.name);
      const kept = enable || before?.digest === digest ? { deployment_id: id, digest } : before;
      if (!kept) continue;
      this.#sql.exec(
        "INSERT INTO enablements (workflow_name, deployment_id, digest) VALUES (?, ?, ?)",
        workflow.name,
        kept.deployment_id,
        kept.digest,
      );
    }
    return { id, ...build };
  }

  #enablements(): EnablementRow[] {
    return this.#sql.exec<EnablementRow>("SELECT workflow_name, deployment_id, digest FROM enablements").toArray();
  }
}
