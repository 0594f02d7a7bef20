// For tests inside workerd.
import { env } from "cloudflare:workers";
import { randomBytes } from "node:crypto";
import { expect } from "vitest";
import { unwrap } from "../../core/errors.ts";
import { newProjectId } from "../../core/ids.ts";
import { Placement } from "../../core/placement.ts";
import type { Env } from "../../durable-objects/env.ts";
import type { CommitRequest } from "../../durable-objects/repository/repository.ts";

type Files = CommitRequest["files"];

export const refusal = (code: string, words: string) => ({
  refusal: { code, message: expect.stringContaining(words) },
});

/** Bytes that do not compress. workerd gives at most 64 KiB of them a call. */
export function noise(size: number): Buffer {
  return Buffer.concat(
    Array.from({ length: Math.ceil(size / 65_536) }, () => randomBytes(65_536)),
    size,
  );
}

export function newRepository() {
  const placement = new Placement(env as Env, newProjectId("enam"));
  const stub = () => placement.repository();
  const tryCommit = (files: Files, options: Partial<CommitRequest> = {}) =>
    stub().commit({
      message: "Change files",
      branch: "main",
      author: { name: "Test", email: "test@example.com" },
      actor: { id: "test" },
      files,
      ...options,
    });
  const bytes = async (path: string, ref = "main") =>
    Buffer.from(await new Response(unwrap(await stub().read({ ref, path })).bytes).arrayBuffer());
  return {
    placement,
    stub,
    tryCommit,
    bytes,
    commit: async (files: Files, options?: Partial<CommitRequest>) => unwrap(await tryCommit(files, options)).sha,
    head: async (ref = "main") => unwrap(await stub().resolve(ref)),
    text: async (path: string, ref?: string) => (await bytes(path, ref)).toString(),
    paths: async (ref = "main") => unwrap(await stub().list({ ref, limit: 200 })).items.map(({ path }) => path),
    keys: async (folder: "packs" | "log") =>
      (await placement.bucket().list({ prefix: placement.key("git", folder) })).objects.map(({ key }) => key),
  };
}

export type TestRepository = ReturnType<typeof newRepository>;
