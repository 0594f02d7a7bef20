// Nobody hands out more than they hold: not to a member or a token, and not by changing a role's file.

import { EXPANSIONS_MAX_COUNT, excessOf, isTooLarge } from "../../core/access/access.ts";
import { type Holding, parseRoleFile, ROLES_FOLDER } from "../../core/access/role.ts";
import { checkRoleChange } from "../../core/access/role-changes.ts";
import { refuse, unwrap } from "../../core/errors.ts";
import type { FileChange } from "../../core/operations/files.ts";
import type { ProjectHandle } from "../projects/project-handle.ts";
import { accessOfHolding, type Principal } from "./principal.ts";

export async function checkHandout(project: ProjectHandle, giver: Principal, holding: Holding): Promise<void> {
  const files = unwrap(await project.repository().roles());
  for (const slug of holding.roles) {
    const file = files.find((candidate) => candidate.slug === slug);
    if (!file)
      refuse("invalid_request", `There is no role "${slug}". Commit ${ROLES_FOLDER}/${slug}.json to main first.`);
    // Once it is mended it may hold anything.
    if (!file.role && !giver.isOwner) refuse("invalid_request", `The role "${slug}" is invalid. ${file.problem}`);
    if (file.role && isTooLarge(file.role, holding.grants))
      refuse(
        "too_large",
        `With these grants the role "${slug}" has over ${EXPANSIONS_MAX_COUNT} entries. Grant fewer values.`,
      );
  }
  const excess = excessOf(accessOfHolding(files, holding), giver.access);
  if (excess) refuse("forbidden", `That would hand out ${excess}, which you do not hold yourself.`);
}

/** Gives the paths among them that bear on roles. */
export function checkRoleChanges({ access }: Principal, files: Record<string, FileChange>): string[] {
  const changes = Object.entries(files).filter(
    ([path]) => `${path}/`.startsWith(`${ROLES_FOLDER}/`) || ROLES_FOLDER.startsWith(`${path}/`),
  );
  for (const [path, change] of changes) {
    const bytes = typeof change === "string" ? Buffer.from(change) : change && Buffer.from(change.base64, "base64");
    checkRoleChange(access, path, bytes ? parseRoleFile(path.slice(ROLES_FOLDER.length + 1), bytes).role : undefined);
  }
  return changes.map(([path]) => path);
}
