import type { Permission } from "../../core/access/permissions.ts";
import type { AccessView } from "../../core/operations/access.ts";
import { useOperation } from "./operations.ts";

export interface Access extends Partial<AccessView> {
  can(permission: Permission): boolean;
}

/** What the caller may do in the project: nothing, until that is known. It only hides things, and the server decides. */
export function useAccess(): Access {
  const { data } = useOperation("access.get", {});
  return { ...data, can: (permission) => data?.permissions.includes(permission) ?? false };
}
