import type { Caller } from "../caller.ts";
import type { Wait } from "./run.ts";

export function approverNamesOf({ id, externalUserId, roles }: Caller): string[] {
  return [id, externalUserId ?? id, ...roles.map((role) => `role:${role}`)];
}

/** An approval that names nobody is for those who may operate runs. */
export function isApprover({ approvers }: Pick<Wait, "approvers">, by: Caller, mayOperate: boolean): boolean {
  const names = approverNamesOf(by);
  return approvers ? approvers.some((approver) => names.includes(approver)) : mayOperate;
}
