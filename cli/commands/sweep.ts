import { connect } from "../connection.ts";
import { notice, show } from "../output.ts";
import type { SharedOptions } from "../projects.ts";
import { sweepToEnd } from "../sweep.ts";

export async function sweep(options: SharedOptions & { organization?: string; asOf?: string }): Promise<void> {
  const { client } = await connect(".");
  const total = await sweepToEnd(client, { organizationId: options.organization, asOf: options.asOf });
  show(options, total, `Purged ${total.purged} ${total.purged === 1 ? "run" : "runs"}.`);
  for (const { projectId, message } of total.failures) notice(`error: ${projectId} was not swept. ${message}`);
  if (total.failures.length > 0) process.exitCode = 1;
}
