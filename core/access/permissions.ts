export const THINGS = [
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
