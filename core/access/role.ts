// What a role file, a grant and a workflow's declaration may hold.
import { z } from "zod";
import { KIB } from "../limits.ts";
import { DisplayName } from "../names.ts";
import { parseJsonFile } from "../saved-files.ts";
import { OwnLimits } from "./limits.ts";
import { PERMISSIONS, permissionsOf, THINGS } from "./permissions.ts";
import { ToolPolicy } from "./tool-policy.ts";

export const ROLES_FOLDER = ".work/roles";
/** A larger file, and each role past the count, is listed as invalid. */
export const ROLE_MAX_BYTES = 32 * KIB;
export const ROLES_MAX_COUNT = 200;
/** Larger grants are refused, since each run stores its caller's. */
const GRANTS_MAX_CHARACTERS = 8 * KIB;

/** What `caller.roles` holds for an organization's owners, so no file may have it. */
export const OWNER_ROLE = "owner";

export const PARAMETER = /\{([A-Za-z]\w*)\}/g;

export const RoleSlug = z.string().regex(/^[\w-]{1,64}$/, "must be 1 to 64 letters, digits, dashes or underscores");

export const isPart = (text: string): boolean => /^[^/\p{Cc}\p{Cs}]+$/u.test(text) && text !== "." && text !== "..";

export const Grants = z
  .record(
    z.string().regex(/^[A-Za-z]\w{0,63}$/, "must be a name such as customer"),
    z.array(z.string().max(200).refine(isPart, 'must be one part of a path: not empty, "." or "..", and with no "/"')),
  )
  .refine((grants) => JSON.stringify(grants).length <= GRANTS_MAX_CHARACTERS, "must be at most 8 KiB as JSON");
export type Grants = z.infer<typeof Grants>;

const PATTERNS = new Set<string>([...PERMISSIONS, ...THINGS.map((thing) => `${thing}:*`), "*"]);

/** A permission, `thing:*` or `*`. */
const PermissionPattern = z.string().refine((pattern) => PATTERNS.has(pattern), {
  error: ({ input }) =>
    `${JSON.stringify(input)} is no permission. Use read, write or * on ${THINGS.join(", ")}, as in "runs:read"; or "program:publish"; or "*"`,
});

const isTemplate = (text: string): boolean =>
  !/[*{}]/.test(text.replace(PARAMETER, "")) && text.split("/").every(isPart);

const Name = z
  .string()
  .max(200)
  .refine((name) => name === "*" || isTemplate(name), 'must be "*", or a name, which may hold a {parameter}');

const Names = z.preprocess((names) => (names === "*" ? [names] : names), z.array(Name)).optional();

const DocumentPattern = z
  .string()
  .max(1024)
  .refine(
    (pattern) => pattern === "**" || isTemplate(pattern.replace(/\/\*\*$/, "")),
    'must be a path, or a folder and "/**", as in "store/customers/{customer}/**"',
  );

const DocumentEntry = z.union([
  DocumentPattern,
  z.strictObject({ path: DocumentPattern, access: z.enum(["read", "write"]).default("read") }),
]);

/** What a workflow's runs may use, in a role's own terms. */
export const Declaration = z.object({
  agents: Names,
  connections: Names,
  documents: z.array(DocumentEntry).optional(),
  permissions: z.array(PermissionPattern).optional(),
});
export type Declaration = z.infer<typeof Declaration>;

/** As much of it as changes nothing. */
export function readsOf({ documents = [], permissions = [] }: Declaration): Declaration {
  return {
    documents: documents.map((entry) => (typeof entry === "string" ? entry : entry.path)),
    permissions: permissions.flatMap(permissionsOf).filter((permission) => permission.endsWith(":read")),
  };
}

/** A policy under a longer name would never apply. */
const Alias = z.string().regex(/^[\w-]{1,64}$/, 'must be an alias, such as "crm", which covers each name under it');

export const Role = z.strictObject({
  $schema: z.string().optional(),
  version: z.literal(1),
  name: DisplayName,
  description: z.string().max(2000).optional(),
  workflows: Names,
  apps: Names,
  environments: Names,
  ...Declaration.shape,
  toolPolicies: z.record(Alias, ToolPolicy).optional().describe("By a connection's alias"),
});
export type Role = z.infer<typeof Role>;

export const RoleFile = z.object({
  slug: z.string(),
  role: Role.optional(),
  problem: z.string().optional().describe("Why it is invalid, and grants nothing"),
});
export type RoleFile = z.infer<typeof RoleFile>;

/** `name` is the file's, within the folder. */
export function parseRoleFile(name: string, bytes: Uint8Array): RoleFile {
  const slug = name.replace(/\.json$/, "");
  if (slug === name || !RoleSlug.safeParse(slug).success)
    return { slug: name, problem: "A role's file is named SLUG.json, in letters, digits, dashes or underscores." };
  if (slug === OWNER_ROLE) return { slug, problem: `"${slug}" stands for the organization's owners. Rename the file.` };
  const { data, problem } = parseJsonFile(Role, bytes, "role");
  return data ? { slug, role: data } : { slug, problem };
}

/** What a membership or a token holds. */
export const Holding = z.object({
  roles: z.array(RoleSlug).max(50),
  grants: Grants.default({}),
  limits: OwnLimits.optional(),
});
export type Holding = z.infer<typeof Holding>;
