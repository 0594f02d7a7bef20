// What checking a customer's roles costs, against an owner, for whom there is nothing to check.
import assert from "node:assert/strict";
import { get, measure, percentile, post, report } from "./measure.ts";
import type { BenchProject } from "./project.ts";
import type { BenchStack } from "./stack.ts";

const ROUNDS = 20;

const CUSTOMER = {
  version: 1,
  name: "Customer",
  workflows: ["steps3"],
  connections: ["crm/{customer}"],
  documents: ["docs/**", { path: "store/customers/{customer}/**", access: "write" }],
};

/** In turns, since the machine's speed drifts by more than the differences. Gives each p50. */
export async function compare(
  count: number,
  requests: Record<string, (index: number) => Promise<unknown>>,
): Promise<number[]> {
  const timings = Object.entries(requests).map(([label, request]) => ({ label, request, samples: [] as number[] }));
  for (let round = 0; round < ROUNDS; round++)
    for (const { request, samples } of timings) samples.push((await measure({ count }, request)).p50Ms);
  for (const { label, samples } of timings) report(`${label}, p50`, percentile(samples, 0.5), "ms");
  return timings.map(({ samples }) => percentile(samples, 0.5));
}

export async function access(
  { client, projectId, apiUrl, authorization }: BenchProject,
  { url }: BenchStack,
): Promise<void> {
  await client.commits.create({
    projectId,
    message: "Add a role",
    files: { ".work/roles/customer.json": JSON.stringify(CUSTOMER) },
  });
  const tokens: string[] = [];
  const made = await measure({ count: 2000, inFlight: 16, maxMs: Number.POSITIVE_INFINITY }, async (index) => {
    const { token } = await client.tokens.create({
      projectId,
      name: "Customer",
      roles: ["customer"],
      grants: { customer: [`c${index}`] },
    });
    tokens.push(`Bearer ${token}`);
  });
  report("Tokens created, 16 in flight", made.perSecond, "/s");
  const first = await measure({ count: tokens.length }, (index) =>
    get(apiUrl, { authorization: String(tokens[index]) }),
  );
  report("A token's first request, p50", first.p50Ms, "ms");

  // High enough never to refuse, so that the runs below are still counted.
  await client.limits.setDefaults({ projectId, perMinute: 1_000_000 });
  const customer = String(tokens[0]);
  await compare(200, {
    "A request with no check": () => get(`${url}/api/health`, {}),
    "Getting the project as an owner": () => get(apiUrl, { authorization }),
    "Getting the project with a customer's token": () => get(apiUrl, { authorization: customer }),
  });
  const runAs =
    (authorization: string) =>
    async (n: number): Promise<void> => {
      const body = JSON.stringify({ input: n, waitMs: 60_000 });
      assert.equal(JSON.parse(await post(`${apiUrl}/workflows/steps3/runs`, body, { authorization })).result, n + 3);
    };
  await compare(50, {
    "Run of 3 steps as an owner": runAs(authorization),
    "Run of 3 steps with a customer's token": runAs(customer),
  });
}
