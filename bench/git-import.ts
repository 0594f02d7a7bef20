// What the isolate holds while a large repository is imported and cloned. Collecting its garbage so often slows it down.
import assert from "node:assert/strict";
import { once } from "node:events";
import { setTimeout } from "node:timers/promises";
import { WebSocket } from "ws";
import { reservePort } from "../cli/stack/port.ts";
import { createClient } from "../sdk/client/index.ts";
import { startGitBackend } from "../test/support/git-backend.ts";
import { LargeRepository } from "./large-repository.ts";
import { measure, report } from "./measure.ts";
import { BenchStack } from "./stack.ts";

const SAMPLE_EVERY_MS = 500;

/** Gives the function that tells how many MB of objects and buffers are in use. */
async function heapOf(socket: WebSocket): Promise<() => Promise<number>> {
  const waiting = new Map<number, (result: Record<string, number>) => void>();
  socket.on("message", (data) => {
    const { id, result } = JSON.parse(String(data));
    waiting.get(id)?.(result);
  });
  await once(socket, "open");
  const ask = (method: string): Promise<Record<string, number>> =>
    new Promise((resolve) => socket.send(JSON.stringify({ id: waiting.set(waiting.size, resolve).size - 1, method })));
  return async () => {
    await ask("HeapProfiler.collectGarbage");
    const { usedSize, backingStorageSize } = await ask("Runtime.getHeapUsage");
    return (Number(usedSize) + Number(backingStorageSize)) / 1e6;
  };
}

export async function gitImport(): Promise<void> {
  using repository = new LargeRepository();
  await repository.create();
  await using backend = await startGitBackend(repository.root, repository.env);
  const { port, release } = await reservePort(0);
  await release();
  await using stack = new BenchStack();
  await stack.start("--inspect", String(port));
  const socket = new WebSocket(`ws://127.0.0.1:${port}/core:user:foldwork`, { origin: "http://localhost" });
  using _ = { [Symbol.dispose]: (): void => socket.terminate() };
  const heapMb = await heapOf(socket);
  const client = createClient(stack);
  const { id: projectId, gitUrl } = await client.projects.create({ name: "import" });

  async function watch(label: string, work: () => Promise<unknown>): Promise<void> {
    let [peakMb, slowestMs, isOver] = [0, 0, false];
    const working = measure({ count: 1 }, work).finally(() => {
      isOver = true;
    });
    for (; !isOver; await Promise.race([setTimeout(SAMPLE_EVERY_MS), working])) {
      peakMb = Math.max(peakMb, await heapMb());
      slowestMs = Math.max(slowestMs, (await measure({ count: 1 }, () => client.history.refs({ projectId }))).p50Ms);
    }
    report(label, (await working).p50Ms, "ms");
    report("Most that the isolate held meanwhile", peakMb, "MB");
    report("Slowest read of the repository meanwhile", slowestMs, "ms");
  }

  await watch("Import from a URL", async () => {
    let view = await client.imports.fromUrl({ projectId, url: `${backend.url}/source.git` });
    while (!view.result && !view.error) view = await client.imports.get({ projectId, waitMs: 50_000 });
    assert.ifError(view.error);
  });
  const url = gitUrl.replace("://", `://bench:${stack.token}@`);
  await watch("Full clone of it", () => repository.git(".", ["clone", "--bare", "--quiet", url, "clone.git"]));
  const headOf = (folder: string): Promise<string> => repository.git(folder, ["rev-parse", "main"]);
  assert.equal(await headOf("clone.git"), await headOf("source.git"));
}
