// The built daemon and its executors, with the test in the place of a shard.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { WebSocket } from "ws";
import { packagePath } from "../../cli/launcher/root.js";
import { BUNDLE_ENTRY_PATH } from "../../core/bundle.ts";
import type { ShardFrame } from "../../core/protocol/link.ts";
import { DaemonFrame, type Report } from "../../core/protocol/reports.ts";
import { ensureBuilt } from "../support/built.ts";

const BUNDLE = `const flow = (run) => ({ steps: [{ kind: "flow", options: { run } }] });
export default { interfaceVersion: 1, workflows: {
  slow: flow(() => new Promise((resolve) => setTimeout(resolve, 5000, "done"))),
  blocked: flow(() => { for (;;); }),
  napping: flow(({ sleep }) => sleep("nap", "1h")),
} };`;

const lease = { runId: "run_1", epoch: 1 };
const headers = { authorization: "Bearer secret" };

async function startDaemon() {
  ensureBuilt(["containers/daemon", "containers/executor"]);
  const root = mkdtempSync(join(tmpdir(), "foldwork-daemon-"));
  const listener = createServer().listen(0, "127.0.0.1");
  await once(listener, "listening");
  const host = `127.0.0.1:${(listener.address() as AddressInfo).port}`;
  const env = { FOLDWORK_DAEMON_SECRET: "secret", FOLDWORK_IDLE_SECONDS: "2", FOLDWORK_LISTEN_FD: "3" };
  const daemon = spawn(process.execPath, [packagePath("dist/containers/daemon.js")], {
    env: { ...env, FOLDWORK_WORKSPACE: root },
    stdio: ["ignore", "ignore", "inherit", Reflect.get(listener, "_handle").fd],
  });
  listener.close();
  const exited = once(daemon, "exit");
  onTestFinished(async () => {
    daemon.kill();
    await exited;
    rmSync(root, { recursive: true });
  });
  const entryPath = join(root, BUNDLE_ENTRY_PATH);
  mkdirSync(dirname(entryPath), { recursive: true });
  writeFileSync(entryPath, BUNDLE);
  const body = execFileSync("tar", ["-c", "-C", root, BUNDLE_ENTRY_PATH]);
  return { host, exited, sendBundle: () => fetch(`http://${host}/bundles/one`, { method: "PUT", headers, body }) };
}

async function connect(host: string) {
  const socket = new WebSocket(`ws://${host}/links/shard`, { headers });
  const reports: Report[] = [];
  let acknowledged = 0;
  socket.on("message", (data) => {
    const frame = DaemonFrame.parse(JSON.parse(String(data)));
    if (frame.type !== "reports") return;
    reports.push(...frame.reports);
    acknowledged = frame.through;
  });
  await once(socket, "open");
  const send = (...commands: ShardFrame["commands"]) =>
    socket.send(JSON.stringify({ acknowledged, projectVersion: 1, commands }));
  const reported = (type: Report["type"]) => reports.filter((report) => report.type === type);
  return {
    send,
    reported,
    outcome: () => vi.waitUntil(() => reports.find((report) => report.type === "ended")?.outcome, 60_000),
    start: (workflowName: string, timeoutMs = 300_000) => {
      const caller = { kind: "member" as const, id: "member_1", externalUserId: null, roles: [], grants: {} };
      const deploymentId = "one";
      send(
        { type: "secrets", deploymentId, projectVersion: 1, secrets: [] },
        { type: "job", ...lease, deploymentId, workflowName, step: 0, attempt: 1, caller, input: "null", timeoutMs },
      );
    },
    /** Having acknowledged every report. */
    async close() {
      send();
      socket.close();
      await once(socket, "close");
    },
  };
}

async function startFlow(workflowName: string, timeoutMs?: number) {
  const daemon = await startDaemon();
  const link = await connect(daemon.host);
  link.start(workflowName, timeoutMs);
  return { daemon, link };
}

test("a flow outlives its timeout, and renews its lease", async () => {
  const { daemon, link } = await startFlow("slow", 3000);
  await daemon.sendBundle();
  expect(await link.outcome()).toEqual({ type: "succeeded", result: '"done"' });
  expect(link.reported("renewed")).not.toEqual([]);
});

test("a flow that blocks its process times out", async () => {
  const { daemon, link } = await startFlow("blocked", 500);
  await daemon.sendBundle();
  expect(await link.outcome()).toMatchObject({ type: "failed", error: { name: "TimeoutError" } });
});

test("a job hears of a request to yield that came before it had a process", async () => {
  const { daemon, link } = await startFlow("slow");
  link.send({ type: "notify", ...lease, shouldYield: true });
  await daemon.sendBundle();
  await vi.waitUntil(() => link.reported("called").length === 1, 60_000);
  link.send({ type: "reply", ...lease, callId: 1, reply: { value: { records: [], hasMore: false } } });
  expect(await link.outcome()).toMatchObject({ type: "suspended", untilMs: expect.any(Number) });
});

test("unanswered calls are repeated on a new socket, and a suspended flow does not keep the daemon alive", async () => {
  const { daemon, link } = await startFlow("napping");
  await daemon.sendBundle();
  await vi.waitUntil(() => link.reported("called").length === 2, 60_000);
  link.send({ type: "reply", ...lease, callId: 1, reply: { value: {} } });
  await link.close();

  const next = await connect(daemon.host);
  await vi.waitUntil(() => next.reported("called").length > 0, 60_000);
  next.send({ type: "reply", ...lease, callId: 2, reply: { value: { records: [], hasMore: false } } });
  expect(await next.outcome()).toEqual({ type: "suspended", seenSequence: 0 });
  expect(next.reported("called")).toMatchObject([{ callId: 2, call: { type: "read" } }]);
  await next.close();
  expect(await daemon.exited).toEqual([0, null]);
});
