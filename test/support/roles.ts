import type { Role } from "../../core/access/role.ts";
import { createClient } from "../../sdk/client/index.ts";
import type { Server, TestProject } from "./stack.ts";

type Rules = Record<string, unknown> & Partial<Record<keyof Role, unknown>>;

export function roleFiles(roles: Record<string, Rules>) {
  return Object.fromEntries(
    Object.entries(roles).map(([slug, rules]) => [
      `.work/roles/${slug}.json`,
      JSON.stringify({ version: 1, name: slug, ...rules }),
    ]),
  );
}

/** A new token of the project, and a client that uses it. */
export async function tokenWith(
  { url }: Server,
  project: TestProject,
  roles: string[],
  grants: Record<string, string[]> = {},
) {
  const { id, token } = await project.client.tokens.create({
    projectId: project.projectId,
    name: "test",
    roles,
    grants,
  });
  return { id, token, url, client: createClient({ url, token }) };
}
