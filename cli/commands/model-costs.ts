import { refuse } from "../../core/errors.ts";
import { splitModelName } from "../../core/models/provider.ts";
import type { CapView, PriceView, ProjectTotal, UsageReport } from "../../core/operations/model-costs.ts";
import type { ModelUsage } from "../../core/sessions/state.ts";
import { paginate } from "../../sdk/client/index.ts";
import { connect } from "../connection.ts";
import { formatTable, show } from "../output.ts";
import { openProject, type SharedOptions } from "../projects.ts";

type PriceOptions = Partial<Record<"input" | "output" | "cacheRead" | "cacheWrite" | "cacheWriteHour", number>>;

interface ScopeOptions extends SharedOptions {
  session?: string;
  organization?: boolean;
}

const formatUsd = (usd: number): string =>
  usd.toLocaleString("en-US", { style: "currency", currency: "USD", maximumFractionDigits: usd < 1 ? 6 : 2 });

function modelNamed(name: string): { provider: string; model: string } {
  const parts = splitModelName(name);
  return parts.model ? parts : refuse("invalid_request", `Name the model as PROVIDER/MODEL, not "${name}".`);
}

function formatPrices(prices: PriceView[]): string {
  const rows = prices.map((price) => {
    const { inputPerMtok, outputPerMtok, cacheReadPerMtok, cacheWritePerMtok, cacheWrite1hPerMtok } = price;
    const rates = [inputPerMtok, outputPerMtok, cacheReadPerMtok, cacheWritePerMtok, cacheWrite1hPerMtok];
    return [price.name, ...rates.map((rate) => (rate === undefined ? "" : `$${rate}`)), price.sameAs ?? ""];
  });
  const headings = ["MODEL", "INPUT", "OUTPUT", "CACHE READ", "CACHE WRITE", "FOR AN HOUR", "SAME AS"];
  return formatTable(
    headings,
    rows,
    "No prices of your own. `foldwork prices show PROVIDER/MODEL` gives the catalog's.",
  );
}

export async function listPrices(options: SharedOptions): Promise<void> {
  const { client } = await connect(".");
  const items = await Array.fromAsync(paginate(client.modelPrices.list, {}));
  show(options, { items }, formatPrices(items));
}

export async function showPrice(name: string, options: SharedOptions): Promise<void> {
  const price = await (await connect(".")).client.modelPrices.get(modelNamed(name));
  show(options, price, formatPrices([price]));
}

export async function setPrice(
  name: string,
  options: SharedOptions & PriceOptions & { sameAs?: string },
): Promise<void> {
  if (!options.sameAs && (options.input === undefined || options.output === undefined))
    refuse("invalid_request", "Give --input and --output, or --same-as.");
  const price = await (await connect(".")).client.modelPrices.set({
    ...modelNamed(name),
    inputPerMtok: options.input,
    outputPerMtok: options.output,
    cacheReadPerMtok: options.cacheRead,
    cacheWritePerMtok: options.cacheWrite,
    cacheWrite1hPerMtok: options.cacheWriteHour,
    sameAs: options.sameAs,
  });
  show(options, price, formatPrices([price]));
}

export async function deletePrice(name: string, options: SharedOptions): Promise<void> {
  const { client } = await connect(".");
  show(options, await client.modelPrices.delete(modelNamed(name)), `Removed the price of ${name}.`);
}

function showCapOf(options: ScopeOptions, view: CapView): void {
  const spent = `${formatUsd(view.spentUsd)} spent${options.session ? "" : " this month"}`;
  const which = view.isDefault ? "the default" : "a";
  show(
    options,
    view,
    `${spent}, ${view.capUsd === null ? "with no cap" : `of ${which} cap of ${formatUsd(view.capUsd)}`}.`,
  );
}

export async function showCap(options: ScopeOptions): Promise<void> {
  if (options.organization)
    return showCapOf(options, await (await connect(".")).client.spendingCaps.ofOrganization({}));
  const { client, projectId } = await openProject(options);
  const { ofSession, ofProject } = client.spendingCaps;
  showCapOf(
    options,
    await (options.session ? ofSession({ projectId, sessionId: options.session }) : ofProject({ projectId })),
  );
}

export async function setCap(capUsd: number | null, options: ScopeOptions): Promise<void> {
  if (options.organization)
    return showCapOf(options, await (await connect(".")).client.spendingCaps.setOfOrganization({ capUsd }));
  const { client, projectId } = await openProject(options);
  const { setOfSession, setOfProject } = client.spendingCaps;
  const wanted = { projectId, capUsd };
  showCapOf(
    options,
    await (options.session ? setOfSession({ ...wanted, sessionId: options.session }) : setOfProject(wanted)),
  );
}

export async function showModelUsage(options: ScopeOptions & { from?: string; through?: string }): Promise<void> {
  const { through, from = `${(through ?? new Date().toISOString()).slice(0, 7)}-01` } = options;
  const report: UsageReport & { byProject?: ProjectTotal[] } = options.organization
    ? await (await connect(".")).client.modelUsage.ofOrganization({ from, through })
    : await openProject(options).then(({ client, projectId }) =>
        client.modelUsage.ofProject({ projectId, from, through }),
      );
  const rowOf = (label: string, usage: ModelUsage): string[] => [
    label,
    ...[usage.inputTokens, usage.outputTokens, usage.cacheReadTokens, usage.cacheWriteTokens].map(String),
    formatUsd(usage.costUsd),
    String(usage.unpricedCalls),
  ];
  const rows = [
    ...report.byModel.map((usage) => rowOf(usage.model, usage)),
    ...(report.byProject ?? []).map((usage) => rowOf(usage.projectId, usage)),
    rowOf("Total", report.total),
  ];
  const headings = ["", "INPUT", "OUTPUT", "CACHE READ", "CACHE WRITE", "COST", "UNPRICED CALLS"];
  show(options, report, formatTable(headings, rows.length > 1 ? rows : [], `No model calls since ${from}.`));
}
