// Where an organization's agents reach models. A key goes in, and no operation gives it back.
import { z } from "zod";
import { ModelApi, ProviderName } from "../models/provider.ts";
import { contract, paged, pageOf } from "./contract.ts";

const PROVIDERS_PATH = "/api/model-providers";

export const ProviderView = z.object({ name: z.string(), api: ModelApi, baseUrl: z.string(), updatedAt: z.string() });
export type ProviderView = z.infer<typeof ProviderView>;

export const ProviderSettings = z.strictObject({
  name: ProviderName,
  api: ModelApi,
  baseUrl: z.string().max(2000).describe("Without /v1, as in https://api.anthropic.com"),
  apiKey: z
    .string()
    .trim()
    .regex(/^[!-~]{1,4096}$/, "must be up to 4,096 ASCII characters with no spaces; any word, if none is needed"),
});
export type ProviderSettings = z.infer<typeof ProviderSettings>;

export const modelProviders = {
  list: contract({
    summary: "List the organization's model providers, without their keys",
    method: "GET",
    path: PROVIDERS_PATH,
    permission: "member",
    input: z.strictObject(paged),
    output: pageOf(ProviderView),
  }),
  set: contract({
    summary: "Add a model provider, or replace one with its key",
    method: "PUT",
    path: `${PROVIDERS_PATH}/:name`,
    permission: "owner",
    input: ProviderSettings,
    output: ProviderView,
  }),
  delete: contract({
    summary: "Remove a model provider and its key",
    method: "DELETE",
    path: `${PROVIDERS_PATH}/:name`,
    permission: "owner",
    input: z.strictObject({ name: ProviderName }),
    output: z.object({ name: z.string() }),
  }),
};
