import { refuse } from "../errors.ts";
import { type Access, accessOf, excessOf } from "./access.ts";
import type { Role } from "./role.ts";

/** `role` is what the file at `path` is to hold, if that is valid. Others may hold it with any grants, so all count. */
export function checkRoleChange(access: Access, path: string, role: Role | undefined): void {
  if (!access.permissions.has("roles:write")) refuse("forbidden", `Changing ${path} needs the permission roles:write.`);
  const excess = role && excessOf(accessOf([role], undefined), access);
  if (excess) refuse("forbidden", `${path} would hand out ${excess}, which you do not hold yourself.`);
}
