import { refuse } from "../../core/errors.ts";
import { describeIssues } from "../../core/issues.ts";
import { TenantPolicy } from "../../core/policy.ts";
import { connect } from "../connection.ts";
import { readJson } from "../input.ts";
import { formatJson, print } from "../output.ts";

export async function policy(organizationId: string, source: string | undefined): Promise<void> {
  const { client } = await connect(".");
  if (source === undefined) return print(formatJson(await client.policies.get({ organizationId })));
  const parsed = TenantPolicy.safeParse(await readJson(source, "The policy"));
  if (!parsed.success) refuse("invalid_request", describeIssues(parsed.error.issues, "policy"));
  print(formatJson(await client.policies.set({ ...parsed.data, organizationId })));
}
