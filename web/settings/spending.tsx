import type { UseQueryResult } from "@tanstack/react-query";
import type { ReactNode } from "react";
import type { CapView, UsageReport } from "../../core/operations/model-costs.ts";
import { useAccess } from "../../sdk/react/access.ts";
import {
  counted,
  DialogButton,
  formatCount,
  formatUsd,
  Loaded,
  Note,
  Section,
  Table,
  TextField,
} from "../../sdk/react/kit/index.ts";
import { useCall, useOperation } from "../../sdk/react/operations.ts";
import { numberOf } from "./fields.ts";

interface SpendingProps {
  cap: UseQueryResult<CapView>;
  usage: UseQueryResult<UsageReport>;
  setCap: false | ((capUsd: number | null) => Promise<unknown>);
}

const thisMonth = (): { from: string } => ({ from: `${new Date().toISOString().slice(0, 7)}-01` });

function Spending({ cap, usage, setCap }: SpendingProps): ReactNode {
  const change = setCap && cap.data && (
    <DialogButton
      button={{ children: "Change the cap" }}
      title="Change the monthly cap"
      submitLabel="Save"
      onSubmit={(fields) => setCap(numberOf(fields, "cap") ?? null)}
    >
      <TextField
        name="cap"
        type="number"
        min={0}
        step="any"
        label="US dollars a month"
        hint="Leave it empty for no cap."
        defaultValue={cap.data.capUsd ?? ""}
      />
    </DialogButton>
  );
  return (
    <Section
      title="Spending on models"
      description="This month, in UTC. At the cap agents pause, and they go on when it is raised."
      actions={change}
    >
      <Loaded query={cap}>
        {({ spentUsd, capUsd }) => (
          <div className="fw-card fw-stack">
            <p>
              <strong className="settings-figure">{formatUsd(spentUsd)}</strong>{" "}
              <span className="fw-muted">{capUsd === null ? "with no cap" : `of ${formatUsd(capUsd)}`}</span>
            </p>
            {capUsd !== null && (
              <progress className="settings-meter" aria-label="Spent of the cap" max={capUsd} value={spentUsd} />
            )}
          </div>
        )}
      </Loaded>
      <Loaded query={usage}>
        {({ total, byModel }) => (
          <>
            {total.unpricedCalls > 0 && (
              <Note tone="warning">
                The costs below leave out {counted(total.unpricedCalls, "call")} that had no price.
              </Note>
            )}
            {byModel.length > 0 && (
              <Table
                label="Cost by model"
                rows={byModel}
                keyOf={({ model }) => model}
                columns={[
                  { title: "Model", cell: ({ model }) => <code>{model}</code> },
                  { title: "Calls", isRight: true, cell: ({ calls }) => formatCount(calls) },
                  {
                    title: "Tokens in",
                    isRight: true,
                    isSecondary: true,
                    cell: (one) => formatCount(one.inputTokens + one.cacheReadTokens + one.cacheWriteTokens),
                  },
                  {
                    title: "Tokens out",
                    isRight: true,
                    isSecondary: true,
                    cell: ({ outputTokens }) => formatCount(outputTokens),
                  },
                  {
                    title: "Cost",
                    isRight: true,
                    cell: ({ costUsd, calls, unpricedCalls }) =>
                      unpricedCalls === calls ? "Unpriced" : formatUsd(costUsd),
                  },
                ]}
              />
            )}
          </>
        )}
      </Loaded>
    </Section>
  );
}

export function ProjectSpending(): ReactNode {
  const call = useCall();
  const isOwner = useAccess().caller?.roles.includes("owner") ?? false;
  return (
    <Spending
      cap={useOperation("spendingCaps.ofProject", {})}
      usage={useOperation("modelUsage.ofProject", thisMonth())}
      setCap={isOwner && ((capUsd) => call("spendingCaps.setOfProject", { capUsd }))}
    />
  );
}

export function OrganizationSpending(): ReactNode {
  const call = useCall();
  return (
    <Spending
      cap={useOperation("spendingCaps.ofOrganization", {})}
      usage={useOperation("modelUsage.ofOrganization", thisMonth())}
      setCap={(capUsd) => call("spendingCaps.setOfOrganization", { capUsd })}
    />
  );
}
