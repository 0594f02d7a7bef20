// What tokens and members may start, and what they have.
import { DEFAULT_HOLDER, type OwnLimits } from "../../core/access/limits.ts";
import type { LimitsView } from "../../core/operations/usage.ts";
import { paginate } from "../../sdk/client/index.ts";
import { formatColumns, formatTable, show } from "../output.ts";
import { openProject, type SharedOptions } from "../projects.ts";

export type LimitOptions = Partial<Record<keyof OwnLimits, number | "none">>;

interface UsageOptions extends SharedOptions {
  from?: string;
  through?: string;
  holder?: string;
  mine?: boolean;
}

const LABELS = { perMinute: "Each minute", perDay: "Each day", perMonth: "Each month" };
const NAMES = Object.keys(LABELS) as (keyof OwnLimits)[];

/** Undefined where no option names a limit. */
export function limitsOf(options: LimitOptions): OwnLimits | undefined {
  const given = NAMES.filter((name) => options[name] !== undefined);
  const entries = given.map((name) => [name, options[name] === "none" ? null : options[name]]);
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}

function showLimitsOf(options: SharedOptions, view: Partial<LimitsView>): void {
  const used = { perMinute: null, perDay: view.usedToday, perMonth: view.usedThisMonth };
  const rows = NAMES.map((name) => [
    LABELS[name],
    view[name] === undefined ? "the built-in default" : String(view[name] ?? "no limit"),
    typeof used[name] === "number" ? `${used[name]} used` : "",
  ]);
  show(options, view, formatColumns(rows));
}

export async function showLimits(holderId: string | undefined, options: SharedOptions): Promise<void> {
  const { client, projectId } = await openProject(options);
  if (holderId === DEFAULT_HOLDER) return showLimitsOf(options, await client.limits.getDefaults({ projectId }));
  showLimitsOf(
    options,
    await (holderId ? client.limits.get({ projectId, holderId }) : client.limits.own({ projectId })),
  );
}

export async function setLimits(holderId: string, options: SharedOptions & LimitOptions): Promise<void> {
  const { client, projectId } = await openProject(options);
  const wanted = { projectId, ...limitsOf(options) };
  const setting =
    holderId === DEFAULT_HOLDER ? client.limits.setDefaults(wanted) : client.limits.set({ ...wanted, holderId });
  showLimitsOf(options, await setting);
}

export async function showUsage(options: UsageOptions): Promise<void> {
  const { client, projectId } = await openProject(options);
  const { through, from = `${(through ?? new Date().toISOString()).slice(0, 7)}-01`, holder: holderId, mine } = options;
  const filter = { projectId, from, through, limit: 200 };
  const items = await Array.fromAsync(
    mine ? paginate(client.usage.ownCalls, filter) : paginate(client.usage.calls, { ...filter, holderId }),
  );
  const rows = items.map((item) => [
    item.day,
    item.holderId,
    item.externalUserId ?? "",
    item.toolName ?? "",
    item.workflowName,
    String(item.count),
  ]);
  const total = ["Total", "", "", "", "", String(items.reduce((sum, { count }) => sum + count, 0))];
  const headings = ["DAY", "HOLDER", "EXTERNAL ID", "TOOL", "WORKFLOW", "COUNT"];
  show(options, { items }, formatTable(headings, rows.length > 0 ? [...rows, total] : [], `No calls since ${from}.`));
}
