import { z } from "zod";

const THINGS = [
  "program",
  "secrets",
  "automations",
  "webhooks",
  "runs",
  "sessions",
  "memberships",
  "roles",
  "publications",
] as const;

export type Permission = `${(typeof THINGS)[number]}:${"read" | "write"}` | "program:publish";

export const PERMISSIONS: Permission[] = [
  ...THINGS.flatMap((thing) => [`${thing}:read`, `${thing}:write`] as const),
  "program:publish",
];

const PATTERNS = new Set<string>([...PERMISSIONS, ...THINGS.map((thing) => `${thing}:*`), "*"]);

/** A permission, `thing:*` or `*`. */
export const PermissionPattern = z.string().refine((pattern) => PATTERNS.has(pattern), {
  error: ({ input }) =>
    `${JSON.stringify(input)} is no permission. Use read, write or * on ${THINGS.join(", ")}, as in "runs:read"; or "program:publish"; or "*"`,
});

/** Whatever is held of a thing implies reading it. */
export function permissionsOf(pattern: string): Permission[] {
  const [thing, action] = pattern.split(":");
  return PERMISSIONS.filter(
    (permission) =>
      pattern === "*" ||
      (permission.startsWith(`${thing}:`) &&
        (action === "*" || permission === pattern || permission.endsWith(":read"))),
  );
}
