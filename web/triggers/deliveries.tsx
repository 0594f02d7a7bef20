import { Inbox } from "lucide-react";
import { type ReactNode, useMemo } from "react";
import { paths } from "../../core/console-paths.ts";
import { KEY_MAX_CHARACTERS } from "../../core/limits.ts";
import type { DeliveryOutcome, DeliveryView } from "../../core/operations/deliveries.ts";
import { useAccess } from "../../sdk/react/access.ts";
import { useProjectId } from "../../sdk/react/context.ts";
import {
  Empty,
  Link,
  LinkButton,
  Loaded,
  LoadMore,
  Note,
  Select,
  Table,
  TextField,
  Time,
} from "../../sdk/react/kit/index.ts";
import { useList, useRefresh } from "../../sdk/react/operations.ts";
import { useStream } from "../../sdk/react/stream.ts";
import { useThrottled } from "../../sdk/react/throttle.ts";
import { setSearch, useSearchFields } from "../shell/location.ts";
import { TriggersPage } from "./frame.tsx";
import { OUTCOMES, Outcome, Reason, useLog } from "./log.tsx";

const HOUR_MS = 3_600_000;

const PERIODS = new Map<string, [title: string, ms: number]>([
  ["hour", ["The last hour", HOUR_MS]],
  ["day", ["The last 24 hours", 24 * HOUR_MS]],
  ["week", ["The last 7 days", 168 * HOUR_MS]],
]);

function Filter({ name, label, options }: { name: string; label: string; options: string[][] }): ReactNode {
  const value = useSearchFields()[name] ?? "";
  return (
    <Select label={label} isLabelHidden value={value} onChange={({ target }) => setSearch({ [name]: target.value })}>
      {options.map(([option, title = option]) => (
        <option key={option} value={option}>
          {title}
        </option>
      ))}
    </Select>
  );
}

function Filters(): ReactNode {
  const { whose } = useLog();
  const { webhook, senderId } = useSearchFields();
  const ofProject = useList("webhooks.list", whose ? null : {}, { loadsAll: true }).data;
  const own = useList("ownEnablements.list", {}, { loadsAll: true }).data?.flatMap(({ webhooks = [] }) => webhooks);
  const names = new Set([...((whose ? own : ofProject) ?? []).map(({ name }) => name), ...(webhook ? [webhook] : [])]);
  const hasBoth = useAccess().can("webhooks:read") && (whose || Boolean(own?.length));
  return (
    <div className="fw-row trigger-filters">
      {hasBoth && (
        <Filter
          name="whose"
          label="Whose"
          options={[
            ["", "The project's"],
            ["mine", "Yours"],
          ]}
        />
      )}
      <Filter name="webhook" label="Webhook" options={[["", "Any webhook"], ...Array.from(names, (name) => [name])]} />
      <Filter
        name="outcome"
        label="Outcome"
        options={[["", "Any outcome"], ...Object.entries(OUTCOMES).map(([outcome, [title]]) => [outcome, title])]}
      />
      <Filter
        name="within"
        label="Arrived"
        options={[["", "Any time"], ...Array.from(PERIODS, ([period, [title]]) => [period, title])]}
      />
      <search>
        <TextField
          type="search"
          label="The sender's id"
          isLabelHidden
          placeholder="Find by the sender's id"
          maxLength={KEY_MAX_CHARACTERS}
          value={senderId ?? ""}
          onChange={({ target }) => setSearch({ senderId: target.value.trim() })}
        />
      </search>
    </div>
  );
}

function DeliveryTable({ deliveries }: { deliveries: DeliveryView[] }): ReactNode {
  const projectId = useProjectId();
  const { whose } = useLog();
  return (
    <Table
      label="Deliveries"
      rows={deliveries}
      keyOf={({ id }) => id}
      columns={[
        {
          title: "Webhook",
          cell: ({ id, webhook, replay }) => (
            <Link className="fw-row-link" to={paths.delivery(projectId, id, { whose })}>
              {webhook || "Unknown"}
              {replay && <span className="fw-muted"> · replay</span>}
            </Link>
          ),
        },
        { title: "Outcome", cell: ({ outcome, count }) => <Outcome {...{ outcome, count }} /> },
        {
          title: "What happened",
          isSecondary: true,
          cell: (one) => (
            <span className="fw-muted">
              <Reason {...one} />
            </span>
          ),
        },
        { title: "Arrived", isRight: true, cell: ({ at }) => <Time at={at} /> },
      ]}
    />
  );
}

export function Deliveries(): ReactNode {
  const projectId = useProjectId();
  const { group, whose } = useLog();
  const { webhook, outcome = "", within = "", senderId, runId } = useSearchFields();
  const since = useMemo(() => {
    const period = PERIODS.get(within);
    return period && new Date(Date.now() - period[1]).toISOString();
  }, [within]);
  const filter = {
    webhook: webhook || undefined,
    outcome: Object.hasOwn(OUTCOMES, outcome) ? (outcome as DeliveryOutcome) : undefined,
    senderId: senderId || undefined,
    runId: runId || undefined,
    since,
  };
  const list = useList(`${group}.list`, filter, { keepsPrevious: true });
  const refresh = useRefresh();
  const reload = useThrottled(() => refresh(`${group}.list`), 1000);
  const refusal = useStream(
    whose ? "events.ofOwnDeliveries" : "events.ofDeliveries",
    {},
    {
      onOpen: reload,
      onEvent: reload,
    },
  );
  const empty = Object.values({ ...filter, webhook: undefined }).some(Boolean) ? (
    <Empty
      icon={Inbox}
      title="No deliveries match"
      action={<LinkButton to={paths.deliveries(projectId, { whose })}>Clear the filters</LinkButton>}
    >
      The log goes back 30 days at most.
    </Empty>
  ) : (
    <Empty
      icon={Inbox}
      title={webhook ? `Nothing has been delivered to “${webhook}”` : "Nothing has been delivered"}
      action={<LinkButton to={paths.project(projectId, "triggers")}>See the webhooks</LinkButton>}
    >
      Each request to a webhook is listed here, with what came of it. Give a webhook's URL to its sender.
    </Empty>
  );
  return (
    <TriggersPage>
      <div className="fw-stack">
        <Filters />
        {refusal && <Note tone="warning">This list is not updating. {refusal.message}</Note>}
        <Loaded query={list} empty={empty}>
          {(deliveries) => <DeliveryTable deliveries={deliveries} />}
        </Loaded>
        <LoadMore list={list} />
      </div>
    </TriggersPage>
  );
}
