// The pages of the two kinds of settings, by their segments. The command palette lists them too.
import { PERMISSIONS } from "../../core/access/permissions.ts";
import type { Access } from "../../sdk/react/access.ts";

const holdsEverything = ({ permissions = [] }: Access): boolean => permissions.length >= PERMISSIONS.length;

export const PROJECT_PAGES = {
  members: { title: "Members", isFor: ({ can }) => can("memberships:read") },
  roles: { title: "Roles", isFor: ({ can }) => can("roles:read") },
  tokens: { title: "Tokens", isFor: ({ can }) => can("memberships:read") },
  secrets: { title: "Secrets", isFor: ({ can }) => can("secrets:read") },
  connections: {
    title: "Connections",
    isFor: ({ can, connections = [] }) => can("secrets:read") || connections.length > 0,
  },
  alerts: { title: "Alerts", isFor: ({ can }) => can("automations:read") },
  spending: { title: "Spending", isFor: ({ can }) => can("sessions:read") },
  audit: { title: "Audit log", isFor: holdsEverything },
} satisfies Record<string, { title: string; isFor(access: Access): boolean }>;

export const OWNER_PAGES = {
  members: "Members",
  models: "Models",
  connections: "Connections",
  "sign-in": "Single sign-on",
  audit: "Audit log",
};

export function projectPagesFor(access: Access): Record<string, string> {
  return Object.fromEntries(
    Object.entries(PROJECT_PAGES).flatMap(([segment, { title, isFor }]) => (isFor(access) ? [[segment, title]] : [])),
  );
}

export const organizationPagesFor = (isOwner: boolean): Record<string, string> => ({
  ...(isOwner && OWNER_PAGES),
  you: "Your access",
});
