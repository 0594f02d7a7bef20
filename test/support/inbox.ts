import type { Client } from "../../sdk/client/index.ts";
import { roleFiles } from "./roles.ts";
import { oneStep, type TestProject } from "./stack.ts";

/** `refund` asks for the approval that its input describes, and `ship` fails. */
export function deployShop(project: TestProject, files = {}) {
  return project.deploy(
    oneStep("refund", "return context.approval(input);") +
      oneStep("ship", 'throw new FatalError("The carrier refused <b>order 1042</b>: no such postcode");'),
    { files: { ...roleFiles({ finance: {}, reader: { permissions: ["runs:read"] } }), ...files } },
  );
}

export const titlesFor = async ({ client }: { client: Client }) =>
  (await client.inbox.list({})).items.map(({ title }) => title);
