// /mcp names no project, so what it lists is what the caller holds in any project whose program it may read.
import type { Need } from "../../../core/access/need.ts";
import { refuse } from "../../../core/errors.ts";
import { PAGE_MAX_ITEMS } from "../../../core/limits.ts";
import { projects } from "../../../core/operations/projects.ts";
import { admit, holds } from "../../access/authorize.ts";
import type { Principal } from "../../access/principal.ts";
import { type Call, invoke } from "../../operations/invoke.ts";
import { ProjectHandle } from "../../projects/project-handle.ts";

/** Older projects than the caller's newest 2,000 are not looked at, though calls in them work. */
const PAGES_MAX_COUNT = 10;

export interface Builder {
  holds(need: Need): boolean;
}

async function principalsOf(call: Call): Promise<(Principal | undefined)[]> {
  const own = admit("anyone", await call.credential(undefined), undefined);
  if (own.isOwner || own.projectId) return [own];
  const found: (Principal | undefined)[] = [];
  let cursor: string | undefined;
  for (let pages = 0; pages < PAGES_MAX_COUNT && (pages === 0 || cursor); pages++) {
    const page = await invoke(projects.list, call, () => ({ limit: PAGE_MAX_ITEMS, cursor }));
    for (const { id } of page.items) found.push(await call.credential(await ProjectHandle.open(call.env, id)));
    cursor = page.nextCursor ?? undefined;
  }
  return found;
}

export async function builderOf(call: Call): Promise<Builder> {
  const principals = (await principalsOf(call)).flatMap((one) => (one && holds("program:read", one) ? one : []));
  if (principals.length === 0)
    refuse(
      "forbidden",
      "This server is for those who hold program:read in a project. For a project's tools, connect to its own MCP URL.",
    );
  return { holds: (need) => principals.some((principal) => holds(need, principal)) };
}
