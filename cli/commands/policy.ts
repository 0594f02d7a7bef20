import { refuse } from "../../core/errors.ts";
import { describeIssues } from "../../core/issues.ts";
import { TenantPolicy } from "../../core/policy.ts";
import { paginate } from "../../sdk/client/index.ts";
import { connect } from "../connection.ts";
import { readJson } from "../input.ts";
import { formatJson, formatTable, print, show } from "../output.ts";
import type { SharedOptions } from "../projects.ts";

export async function listPolicies(options: SharedOptions): Promise<void> {
  const { client } = await connect(".");
  const items = await Array.fromAsync(paginate(client.policies.list, {}));
  const rows = items.map((item) => [item.organizationId, item.name, JSON.stringify(item.policy)]);
  show(options, { items }, formatTable(["ORGANIZATION", "NAME", "POLICY"], rows, "No organizations."));
}

export async function policy(organizationId: string, source: string | undefined): Promise<void> {
  const { client } = await connect(".");
  if (source === undefined) return print(formatJson(await client.policies.get({ organizationId })));
  const parsed = TenantPolicy.safeParse(await readJson(source, "The policy"));
  if (!parsed.success) refuse("invalid_request", describeIssues(parsed.error.issues, "policy"));
  print(formatJson(await client.policies.set({ ...parsed.data, organizationId })));
}
