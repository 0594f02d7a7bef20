import { hasName } from "../../core/access/access.ts";
import { type AgentFile, DEFAULT_AGENT } from "../../core/agents/definition.ts";
import { type Answer, unwrap } from "../../core/errors.ts";
import type { AgentView } from "../../core/operations/agents.ts";
import { type Handlers, pageByName } from "../operations/handler.ts";
import { DEFAULT_DEFINITION } from "./resolve.ts";

function viewOf({ slug, definition, problem }: AgentFile, mayRead: boolean): AgentView {
  const about = { slug, name: definition?.name, description: definition?.description };
  // A problem can quote the file.
  return mayRead ? { ...about, definition, problem } : { ...about, problem: problem && "Its definition is not valid." };
}

export const agentHandlers: Handlers<"agents"> = {
  list: async (page, { project, principal: { access } }) => {
    const files = unwrap((await project.repository().agents()) as Answer<AgentFile[]>);
    if (!files.some(({ slug }) => slug === DEFAULT_AGENT))
      files.push({ slug: DEFAULT_AGENT, definition: DEFAULT_DEFINITION });
    const { items, nextCursor } = pageByName(
      files.flatMap((file) => (hasName(access.agents, file.slug) ? { name: file.slug, file } : [])),
      page,
    );
    return { items: items.map(({ file }) => viewOf(file, access.permissions.has("program:read"))), nextCursor };
  },
};
