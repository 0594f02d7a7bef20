import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { build } from "esbuild";
import { convertV4MiniflareOptions, Miniflare } from "miniflare";
import { type Answer, unwrap } from "../../core/errors.ts";
import { newProjectId } from "../../core/ids.ts";
import type { FileChange } from "../../core/operations/files.ts";

export type Files = Record<string, FileChange>;

/** Real workerd, with its SQLite and R2 on disk. */
export async function startRepositoryServer() {
  const folder = mkdtempSync(join(tmpdir(), "foldwork-repository-"));
  const { outputFiles } = await build({
    entryPoints: [join(import.meta.dirname, "repository-worker.ts")],
    bundle: true,
    write: false,
    format: "esm",
    external: ["cloudflare:*", "node:*"],
  });
  const miniflare = new Miniflare(
    convertV4MiniflareOptions({
      modules: true,
      script: outputFiles[0]?.text ?? "",
      compatibilityDate: "2026-12-01",
      compatibilityFlags: ["nodejs_compat"],
      cf: false,
      resourcePersistencePath: join(folder, "state"),
      bindings: { REGIONS: [{ id: "test", bucket: "BUCKET" }] },
      r2Buckets: ["BUCKET"],
      durableObjects: { REPOSITORY: { className: "Repository", useSQLite: true } },
    }),
  );
  const url = await miniflare.ready;
  const bucket = await miniflare.getR2Bucket("BUCKET");

  function newRepository() {
    const projectId = newProjectId("test");
    const call = (method: string, argument: unknown) =>
      fetch(new URL(`/${projectId}/${method}`, url), { method: "POST", body: JSON.stringify(argument) });
    const tryCommit = async (files: Files, options: object = {}) => {
      const author = { name: "Test", email: "test@example.com" };
      const response = await call("commit", {
        message: "Change files",
        branch: "main",
        author,
        actor: { id: "test" },
        files,
        ...options,
      });
      return (await response.json()) as Answer<{ sha: string }>;
    };
    return {
      call,
      tryCommit,
      commit: async (files: Files, options?: object) => unwrap(await tryCommit(files, options)).sha,
      async stored(area: "packs" | "log") {
        const { objects } = await bucket.list({ prefix: `projects/${projectId}/git/${area}/` });
        const contents: Buffer[] = [];
        for (const { key } of objects) contents.push(Buffer.from(await (await bucket.get(key))?.arrayBuffer()));
        return contents;
      },
    };
  }

  async function stop() {
    await miniflare.dispose();
    rmSync(folder, { recursive: true });
  }

  return { folder, newRepository, stop };
}

export type RepositoryServer = Awaited<ReturnType<typeof startRepositoryServer>>;
