import { Pencil, Sparkles } from "lucide-react";
import { type ReactNode, useState } from "react";
import type { PriceView } from "../../core/operations/model-costs.ts";
import type { ProviderView } from "../../core/operations/model-providers.ts";
import { DialogButton, formatUsd, Select, TextField, Time, textOf } from "../../sdk/react/kit/index.ts";
import { useCall, useList } from "../../sdk/react/operations.ts";
import { findNow } from "./changing.tsx";
import { numberOf } from "./fields.ts";
import { AddButton, Listing, RemoveButton, TwoLines } from "./listing.tsx";
import { OrganizationSpending } from "./spending.tsx";

const APIS = {
  anthropic: { title: "Anthropic", baseUrl: "https://api.anthropic.com" },
  openai: { title: "OpenAI, or compatible", baseUrl: "https://api.openai.com" },
};

const RATES = [
  ["inputPerMtok", "Input"],
  ["outputPerMtok", "Output"],
  ["cacheReadPerMtok", "Cache read"],
  ["cacheWritePerMtok", "Cache write"],
] as const;

function ProviderFields({ provider }: { provider?: ProviderView }): ReactNode {
  const [api, setApi] = useState(provider?.api ?? "anthropic");
  const resets = provider ? "" : api;
  return (
    <>
      <Select name="api" label="API" value={api} onChange={({ target }) => setApi(target.value as typeof api)}>
        {Object.entries(APIS).map(([value, { title }]) => (
          <option key={value} value={value}>
            {title}
          </option>
        ))}
      </Select>
      <TextField
        name="apiKey"
        type="password"
        label="API key"
        hint="It cannot be read back, and never enters a sandbox."
        autoComplete="new-password"
        required
      />
      <TextField
        key={`url ${resets}`}
        name="baseUrl"
        type="url"
        label="Base URL"
        hint="Without /v1."
        defaultValue={provider?.baseUrl ?? APIS[api].baseUrl}
        required
      />
      {!provider && (
        <TextField
          key={resets}
          name="name"
          label="Name"
          hint="Agents name a model as NAME/MODEL."
          defaultValue={api}
          required
        />
      )}
    </>
  );
}

function Providers(): ReactNode {
  const call = useCall();
  const list = useList("modelProviders.list", {}, { loadsAll: true });
  const set = (name: string, fields: FormData): Promise<unknown> =>
    call("modelProviders.set", {
      name,
      api: textOf(fields, "api") as ProviderView["api"],
      baseUrl: textOf(fields, "baseUrl"),
      apiKey: textOf(fields, "apiKey"),
    });

  async function add(fields: FormData): Promise<unknown> {
    const name = textOf(fields, "name").trim();
    if (await findNow(call, "modelProviders.list", (one) => one.name === name))
      throw new Error(`There is a provider "${name}" already. Choose another name, or change that one.`);
    return set(name, fields);
  }

  return (
    <Listing
      title="Model providers"
      description="Where the organization's agents reach their models."
      add={
        <AddButton title="Add a provider" submitLabel="Add" onSubmit={add}>
          <ProviderFields />
        </AddButton>
      }
      list={list}
      empty={[Sparkles, "No provider yet", "Add an API key, and agents can start to work."]}
      keyOf={({ name }) => name}
      columns={[
        { title: "Name", cell: ({ name, baseUrl }) => <TwoLines first={name} second={baseUrl} /> },
        { title: "API", isSecondary: true, cell: ({ api }) => APIS[api].title },
        { title: "Changed", isSecondary: true, cell: ({ updatedAt }) => <Time at={updatedAt} /> },
      ]}
      actions={(provider) => (
        <>
          <DialogButton
            button={{ tone: "quiet", isSmall: true, icon: Pencil, label: `Change ${provider.name}` }}
            title={`Change ${provider.name}`}
            submitLabel="Save"
            onSubmit={(fields) => set(provider.name, fields)}
          >
            <ProviderFields provider={provider} />
          </DialogButton>
          <RemoveButton name={provider.name} onRemove={() => call("modelProviders.delete", { name: provider.name })}>
            Its key is deleted, and agents that use its models fail.
          </RemoveButton>
        </>
      )}
    />
  );
}

function modelOf(name: string): { provider: string; model: string } {
  const [provider = "", ...rest] = name.trim().split("/");
  if (rest.length === 0) throw new Error("Write the model as PROVIDER/MODEL.");
  return { provider, model: rest.join("/") };
}

function ratesOf(price: PriceView): string {
  if (price.sameAs) return `The same as ${price.sameAs}`;
  return RATES.flatMap(([name, title]) => (price[name] === undefined ? [] : `${title} ${formatUsd(price[name])}`)).join(
    " · ",
  );
}

function Prices(): ReactNode {
  const call = useCall();
  const set = async (fields: FormData): Promise<unknown> =>
    call("modelPrices.set", {
      ...modelOf(textOf(fields, "model")),
      ...Object.fromEntries(RATES.map(([name]) => [name, numberOf(fields, name)])),
    });
  return (
    <Listing
      title="Your own prices"
      description="Published prices are known. Set one for a model that has none, or for a discount."
      add={
        <AddButton title="Set a price" submitLabel="Save" onSubmit={set}>
          <TextField
            name="model"
            label="Model"
            className="fw-mono"
            placeholder="anthropic/claude-sonnet-4-5"
            hint="Prices are in US dollars for a million tokens."
            required
          />
          <div className="settings-columns">
            {RATES.map(([name, label], index) => (
              <TextField key={name} name={name} label={label} type="number" min={0} step="any" required={index < 2} />
            ))}
          </div>
        </AddButton>
      }
      list={useList("modelPrices.list", {})}
      keyOf={({ name }) => name}
      columns={[
        { title: "Model", cell: ({ name }) => <code>{name}</code> },
        { title: "For a million tokens", cell: ratesOf },
      ]}
      actions={({ name }) => (
        <RemoveButton name={`the price of ${name}`} onRemove={() => call("modelPrices.delete", modelOf(name))}>
          Later calls get the published price, if there is one.
        </RemoveButton>
      )}
    />
  );
}

export function Models(): ReactNode {
  return (
    <>
      <Providers />
      <OrganizationSpending />
      <Prices />
    </>
  );
}
