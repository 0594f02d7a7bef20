import type { Permission } from "./permissions.ts";

/** What an operation asks of its caller, beside a plain permission. Each text completes "Needs …". */
export const NEEDS = {
  operator: "the installation's operator",
  owner: "an owner of the organization",
  member: "a member of the organization",
  anyone: "a member of the organization, or a token of one of its projects",
  project: "a membership or a token of the project",
  "*": "every permission",
  workflow: "a role that lists the workflow",
  "own_runs:read": "runs:read, or to have started the run",
  "own_runs:write": "runs:write, or to have started the run",
  agent: "a role that lists the agent",
  "own_sessions:read": "sessions:read, or to have started the session",
  "own_sessions:write": "sessions:write, or to have started the session",
  approver: "to be among the approval's approvers, or runs:write where it names none",
  "documents:read": "a role that lists the document",
  "documents:write": "a role that lists the document for writing",
  connection: "a role that lists the connection",
} as const;

export type Need = Permission | keyof typeof NEEDS;

export function describeNeed(need: Need): string {
  return Object.hasOwn(NEEDS, need) ? NEEDS[need as keyof typeof NEEDS] : `the permission ${need}`;
}
