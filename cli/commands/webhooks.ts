import { formatTable, show } from "../output.ts";
import { openProject, type SharedOptions } from "../projects.ts";
import { listWebhooks } from "../webhooks.ts";

export async function webhooks(options: SharedOptions): Promise<void> {
  const items = await listWebhooks(await openProject(options));
  const rows = items.map(({ name, workflows, url }) => [name, workflows.join(", "), url]);
  show(options, { items }, formatTable(["NAME", "WORKFLOWS", "URL"], rows, "No enabled webhooks."));
}
