// How much each holder, a token or a member, may start in a project, and how much it has.
import { z } from "zod";
import { Limits, OwnLimits } from "../access/limits.ts";
import { contract, inProject, PROJECT_PATH, paged, pageOf } from "./contract.ts";

const HolderId = z.string().regex(/^(tok|mem)_\w{1,100}$/, "must be the id of a token or a member");

export const LimitsView = Limits.extend({
  holderId: z.string(),
  usedToday: z.int().nullable().describe("Null for a holder with no limit at all, who is not counted"),
  usedThisMonth: z.int().nullable(),
});
export type LimitsView = z.infer<typeof LimitsView>;

export const limits = {
  own: contract({
    summary: "Show the caller's own limits on tool calls, messages and starts, and how much of them is used",
    method: "GET",
    path: `${PROJECT_PATH}/me/limits`,
    permission: "project",
    input: z.strictObject(inProject),
    output: LimitsView,
  }),
  get: contract({
    summary: "Show the limits that hold for a token or a member, and how much of them is used",
    method: "GET",
    path: `${PROJECT_PATH}/limits/:holderId`,
    permission: "memberships:read",
    input: z.strictObject({ ...inProject, holderId: HolderId }),
    output: LimitsView,
  }),
  set: contract({
    summary: "Give a token or a member limits of its own, in place of any others",
    method: "PUT",
    path: `${PROJECT_PATH}/limits/:holderId`,
    permission: "memberships:write",
    input: z.strictObject({ ...inProject, holderId: HolderId, ...OwnLimits.shape }),
    output: LimitsView,
  }),
  getDefaults: contract({
    summary: "Show the project's own default limits",
    method: "GET",
    path: `${PROJECT_PATH}/limits`,
    permission: "memberships:read",
    input: z.strictObject(inProject),
    output: OwnLimits,
  }),
  setDefaults: contract({
    summary: "Set the limits of each token and member that has none of its own, in place of any earlier defaults",
    method: "PUT",
    path: `${PROJECT_PATH}/limits`,
    permission: "memberships:write",
    input: z.strictObject({ ...inProject, ...OwnLimits.shape }),
    output: OwnLimits,
  }),
};

export const CallUsage = z.object({
  day: z.iso.date().describe("In UTC"),
  holderId: z.string(),
  externalUserId: z.string().nullable(),
  workflowName: z.string(),
  toolName: z.string().nullable().describe("Null for starts that were no tool calls"),
  count: z.int(),
});
export type CallUsage = z.infer<typeof CallUsage>;

const usageFilter = {
  ...inProject,
  from: z.iso.date().optional().describe("The first day, in UTC"),
  through: z.iso.date().optional().describe("The last day"),
  ...paged,
};

export const usage = {
  calls: contract({
    summary: "Count the tool calls and run starts of tokens and members, by day, holder and tool, newest first",
    method: "GET",
    path: `${PROJECT_PATH}/usage/calls`,
    permission: "memberships:read",
    input: z.strictObject({ ...usageFilter, holderId: HolderId.optional() }),
    output: pageOf(CallUsage),
  }),
  ownCalls: contract({
    summary: "Count the caller's own tool calls and run starts, by day and tool, newest first",
    method: "GET",
    path: `${PROJECT_PATH}/me/usage/calls`,
    permission: "project",
    input: z.strictObject(usageFilter),
    output: pageOf(CallUsage),
  }),
};
