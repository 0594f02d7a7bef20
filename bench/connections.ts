// What the gateway adds to a call of a large API on loopback, among 2,000 customers' connections.
import assert from "node:assert/strict";
import { keyed } from "../test/support/connections.ts";
import { sendJson, startService } from "../test/support/service.ts";
import { compare } from "./access.ts";
import { get, measure, post, report } from "./measure.ts";
import type { BenchProject } from "./project.ts";

const CUSTOMER_COUNT = 2000;
const OPERATION_COUNT = 500;

export async function connections({ client, projectId, apiUrl, authorization }: BenchProject): Promise<void> {
  const api = await startService(({ headers }, response) =>
    sendJson(response, 200, Number(headers.authorization?.replace("Bearer secret-key-", ""))),
  );
  const customers = Array.from({ length: CUSTOMER_COUNT }, (_, index) => ({
    name: `crm/c${index}`,
    credential: { key: `secret-key-${index}` },
  }));
  const { operations, ...settings } = keyed(api.url);
  const others = Array.from({ length: OPERATION_COUNT }, (_, index) => [
    `other${index}`,
    { path: `/others${index}/{id}`, description: "Gets one of the other things, by its id." },
  ]);
  const alias = { name: "crm", ...settings, operations: { ...operations, ...Object.fromEntries(others) } };
  const all = [alias, ...customers];
  const set = await measure({ count: 1 }, () => client.connections.setMany({ projectId, connections: all }));
  report("Setting 2,000 connections in one request", set.p50Ms, "ms");

  const direct = async (n: number): Promise<void> =>
    assert.equal(await get(`${api.url}/contacts`, { authorization: `Bearer secret-key-${n}` }), String(n));
  const through = async (index: number): Promise<void> => {
    const n = index % CUSTOMER_COUNT;
    const body = JSON.stringify({ alias: `crm/c${n}`, action: "list" });
    assert.equal(await post(`${apiUrl}/connection-calls`, body, { authorization }), String(n));
  };
  await compare(100, { "A request straight to an API": direct, "The same through the gateway": through });
  report(
    "Calls through the gateway, 32 in flight",
    (await measure({ count: 6000, inFlight: 32 }, through)).perSecond,
    "/s",
  );
  api.stop();
}
