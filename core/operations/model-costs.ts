// What models cost, what agents have spent on them, and how much they may.
import { z } from "zod";
import { Alias, Rates } from "../models/price.ts";
import { ModelId, ProviderName } from "../models/provider.ts";
import { ModelUsage } from "../sessions/state.ts";
import { contract, inProject, PROJECT_PATH, paged, pageOf } from "./contract.ts";

const PRICES_PATH = "/api/model-prices";
const PRICE_PATH = `${PRICES_PATH}/:provider/:model{.+}`;

const ofModel = { provider: ProviderName, model: ModelId };
const priceFields = { ...Rates.partial().shape, ...Alias.partial().shape };

export const PriceView = z.object({ name: z.string().describe("PROVIDER/MODEL"), ...priceFields });
export type PriceView = z.infer<typeof PriceView>;

export const modelPrices = {
  list: contract({
    summary: "List the organization's own prices and aliases of models",
    method: "GET",
    path: PRICES_PATH,
    permission: "member",
    input: z.strictObject(paged),
    output: pageOf(PriceView),
  }),
  get: contract({
    summary: "Get the rates that a short call of a model would be charged now",
    method: "GET",
    path: PRICE_PATH,
    permission: "member",
    input: z.strictObject(ofModel),
    output: PriceView,
  }),
  set: contract({
    summary: "Price a model's later calls in US dollars for a million tokens, or the same as another model's",
    method: "PUT",
    path: PRICE_PATH,
    permission: "owner",
    input: z.strictObject({ ...ofModel, ...priceFields }),
    output: PriceView,
  }),
  delete: contract({
    summary: "Remove the organization's own price or alias of a model",
    method: "DELETE",
    path: PRICE_PATH,
    permission: "owner",
    input: z.strictObject(ofModel),
    output: z.object({ name: z.string() }),
  }),
};

const Total = ModelUsage.extend({ calls: z.int() });

export const UsageReport = z.object({
  total: ModelUsage,
  byModel: z.array(Total.extend({ model: z.string() })).describe("The 200 that cost most"),
});
export type UsageReport = z.infer<typeof UsageReport>;

export const ProjectTotal = Total.extend({ projectId: z.string() });
export type ProjectTotal = z.infer<typeof ProjectTotal>;

export const ModelCallView = z.object({
  id: z.string(),
  at: z.string(),
  sessionId: z.string(),
  turnId: z.string(),
  callerId: z.string(),
  agent: z.string(),
  model: z.string(),
  ...ModelUsage.omit({ unpricedCalls: true }).shape,
  cacheWrite1hTokens: z.number().describe("The part of cacheWriteTokens that is kept for an hour"),
  costUsd: z.number().nullable().describe("Null where the model has no price, or the provider told no usage"),
  isComplete: z.boolean().describe("False while it streams, and for one that was cut off"),
});
export type ModelCallView = z.infer<typeof ModelCallView>;

const days = {
  from: z.iso.date().optional().describe("The first day, in UTC"),
  through: z.iso.date().optional().describe("The last day"),
};

const SessionId = z.string().regex(/^ses_[0-9a-f]{1,100}$/, "must be the id of a session");

export const modelUsage = {
  ofProject: contract({
    summary: "Total the tokens and the cost of the project's model calls",
    method: "GET",
    path: `${PROJECT_PATH}/usage`,
    permission: "sessions:read",
    input: z.strictObject({ ...inProject, ...days }),
    output: UsageReport,
  }),
  calls: contract({
    summary: "List the project's model calls with their tokens and cost, newest first",
    method: "GET",
    path: `${PROJECT_PATH}/usage/model-calls`,
    permission: "sessions:read",
    input: z.strictObject({ ...inProject, sessionId: SessionId.optional(), ...paged }),
    output: pageOf(ModelCallView),
  }),
  ofOrganization: contract({
    summary: "Total the tokens and the cost of the organization's model calls",
    method: "GET",
    path: "/api/usage",
    permission: "owner",
    input: z.strictObject(days),
    output: UsageReport.extend({ byProject: z.array(ProjectTotal).describe("The 200 that cost most") }),
  }),
};

export const CapView = z.object({
  capUsd: z.number().nullable(),
  spentUsd: z.number().describe("This month in UTC; for a session, in all its life"),
  isDefault: z.boolean().describe("Nobody has set or lifted it"),
});
export type CapView = z.infer<typeof CapView>;

const cap = { capUsd: z.number().min(0).max(1_000_000).nullable().describe("Null lifts it") };
const inSession = { ...inProject, sessionId: SessionId };

const CAP_PATH = "/api/spending-cap";
const PROJECT_CAP_PATH = `${PROJECT_PATH}/spending-cap`;
const SESSION_CAP_PATH = `${PROJECT_PATH}/sessions/:sessionId/spending-cap`;

export const spendingCaps = {
  ofOrganization: contract({
    summary: "Show what the organization may spend on models each month, and what it has",
    method: "GET",
    path: CAP_PATH,
    permission: "owner",
    input: z.strictObject({}),
    output: CapView,
  }),
  setOfOrganization: contract({
    summary: "Cap what the organization spends on models each month",
    method: "PUT",
    path: CAP_PATH,
    permission: "owner",
    input: z.strictObject(cap),
    output: CapView,
  }),
  ofProject: contract({
    summary: "Show what the project may spend on models each month, and what it has",
    method: "GET",
    path: PROJECT_CAP_PATH,
    permission: "sessions:read",
    input: z.strictObject(inProject),
    output: CapView,
  }),
  setOfProject: contract({
    summary: "Cap what the project spends on models each month",
    method: "PUT",
    path: PROJECT_CAP_PATH,
    permission: "owner",
    input: z.strictObject({ ...inProject, ...cap }),
    output: CapView,
  }),
  ofSession: contract({
    summary: "Show a session's cap on what it spends on models, and what it has spent",
    method: "GET",
    path: SESSION_CAP_PATH,
    permission: "sessions:read",
    input: z.strictObject(inSession),
    output: CapView,
  }),
  setOfSession: contract({
    summary: "Cap what a session spends on models, in place of its agent's budgetUsd",
    method: "PUT",
    path: SESSION_CAP_PATH,
    permission: "sessions:write",
    input: z.strictObject({ ...inSession, ...cap }),
    output: CapView,
  }),
};
