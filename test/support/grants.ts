// A live attempt's grant, with which a test can call the gateway as a harness would.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import type { Client } from "../../sdk/client/index.ts";
import type { MockModel } from "./model.ts";

/** No operation gives a grant, so it is read from the files of the test's own stack. */
export function storedGrant(dataDir: string, sessionId: string): string {
  const folder = join(dataDir, "workerd/do/foldwork-Session");
  const pattern = new RegExp(`fwg_[\\w-]{1,60}_${sessionId}_[0-9a-f]{64}`);
  for (const name of readdirSync(folder).filter((name) => /\.sqlite(-wal)?$/.test(name))) {
    const [grant] = pattern.exec(readFileSync(join(folder, name), "latin1")) ?? [];
    if (grant) return grant;
  }
  throw new Error(`${sessionId} has stored no grant.`);
}

/** Begins a session whose turn lasts until `end`, since the model does not answer its first call before. */
export async function holdAttempt(
  { client, projectId }: { client: Client; projectId: string },
  { dataDir, model, agent }: { dataDir: string; model: MockModel; agent: string },
) {
  const [asked, released] = [Promise.withResolvers<void>(), Promise.withResolvers<string>()];
  const { script } = model;
  model.script = () => {
    asked.resolve();
    return released.promise;
  };
  const { id: sessionId } = await client.sessions.create({ projectId, agent });
  await client.sessions.command({ projectId, sessionId, commandId: "hold", type: "send", text: "Wait." });
  const ended = client.sessions.get({ projectId, sessionId, waitMs: 600_000 });
  const early = await Promise.race([asked.promise, ended]);
  if (early) throw new Error(`The turn ended before it called the model: ${early.turns[0]?.error}`);
  ended.catch(() => {});
  model.script = script;
  return {
    sessionId,
    grant: storedGrant(dataDir, sessionId),
    async end() {
      released.resolve("Done.");
      await client.sessions.get({ projectId, sessionId, waitMs: 60_000 });
    },
  };
}
