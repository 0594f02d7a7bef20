import { refuse } from "../../core/errors.ts";
import { ModelApi } from "../../core/models/provider.ts";
import { paginate } from "../../sdk/client/index.ts";
import { connect } from "../connection.ts";
import { formatTable, show } from "../output.ts";
import type { SharedOptions } from "../projects.ts";
import { askForValue } from "./secrets.ts";

const MAKERS_URLS: Record<ModelApi, string> = {
  anthropic: "https://api.anthropic.com",
  openai: "https://api.openai.com",
};

/** One that exists keeps its API and its address, so that a proxy's new key does not go to the maker. */
export async function addProvider(
  name: string,
  options: SharedOptions & { api?: ModelApi; baseUrl?: string },
): Promise<void> {
  const { client } = await connect(".");
  const before = (await Array.fromAsync(paginate(client.modelProviders.list, {}))).find((one) => one.name === name);
  const maker = ModelApi.safeParse(name).data;
  const { api = before?.api ?? maker, baseUrl = before?.baseUrl ?? (maker && MAKERS_URLS[maker]) } = options;
  if (!api || !baseUrl)
    refuse(
      "invalid_request",
      `Say where ${name} is and what it speaks, with --base-url URL and --api anthropic or openai.`,
    );
  const view = await client.modelProviders.set({ name, api, baseUrl, apiKey: await askForValue(`${name}'s API key`) });
  show(options, view, `Set ${name}, at ${view.baseUrl}. An agent names its models as "${name}/MODEL".`);
}

export async function listProviders(options: SharedOptions): Promise<void> {
  const { client } = await connect(".");
  const items = await Array.fromAsync(paginate(client.modelProviders.list, {}));
  const rows = items.map(({ name, api, baseUrl, updatedAt }) => [name, api, baseUrl, updatedAt]);
  const whenEmpty = "No model providers. Add one with `foldwork providers add anthropic`.";
  show(options, { items }, formatTable(["NAME", "API", "URL", "UPDATED"], rows, whenEmpty));
}

export async function removeProvider(name: string, options: SharedOptions): Promise<void> {
  const { client } = await connect(".");
  show(options, await client.modelProviders.delete({ name }), `Removed ${name}.`);
}
