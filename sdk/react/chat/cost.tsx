import type { ReactNode } from "react";
import { paths } from "../../../core/console-paths.ts";
import type { CapView } from "../../../core/operations/model-costs.ts";
import type { ModelUsage } from "../../../core/sessions/state.ts";
import { useAccess } from "../access.ts";
import { Button, counted, FormDialog, formatCount, formatUsd, LinkButton, TextField, textOf } from "../kit/index.ts";
import { useCall, useOperation } from "../operations.ts";
import { useChat, useIsOwner } from "./context.ts";
import { useShowDialog } from "./dialogs.tsx";

/** A call with no price is never shown as free. */
export function Cost({ usage }: { usage: ModelUsage }): ReactNode {
  const { costUsd, unpricedCalls, outputTokens } = usage;
  const inputTokens = usage.inputTokens + usage.cacheReadTokens + usage.cacheWriteTokens;
  if (inputTokens + outputTokens + unpricedCalls === 0) return null;
  const parts = [
    (costUsd > 0 || unpricedCalls === 0) && formatUsd(costUsd),
    unpricedCalls > 0 && counted(unpricedCalls, "unpriced call"),
  ];
  return (
    <span
      className="fw-muted fw-time"
      title={`${formatCount(inputTokens)} tokens in, ${formatCount(outputTokens)} out`}
    >
      {parts.filter(Boolean).join(" + ")}
    </span>
  );
}

interface Cap {
  whose: string;
  view: CapView | undefined;
  canSet: boolean;
  set(capUsd: number): Promise<unknown>;
}

function RaiseDialog({ cap, spentUsd, onClose }: { cap: Cap; spentUsd: number; onClose(): void }): ReactNode {
  const leastUsd = Math.floor(spentUsd * 100 + 1) / 100;
  return (
    <FormDialog
      title={`Raise ${cap.whose} cap`}
      submitLabel="Raise the cap"
      onSubmit={(fields) => cap.set(Number(textOf(fields, "cap")))}
      onClose={onClose}
    >
      <TextField
        label="New cap, in US dollars"
        hint={`${formatUsd(spentUsd)} has been spent. Work that waits at this cap goes on by itself.`}
        name="cap"
        type="number"
        step={0.01}
        min={leastUsd}
        defaultValue={Math.ceil(leastUsd * 2)}
        required
      />
    </FormDialog>
  );
}

/** What the reader can do about a turn that waits at a spending cap. */
export function CapRemedy(): ReactNode {
  const sessionId = useChat().session.id;
  const { can } = useAccess();
  const isOwner = useIsOwner();
  const call = useCall();
  const show = useShowDialog();
  const caps: Cap[] = [
    {
      whose: "this chat's",
      view: useOperation("spendingCaps.ofSession", can("sessions:read") ? { sessionId } : null).data,
      canSet: can("sessions:write"),
      set: (capUsd) => call("spendingCaps.setOfSession", { sessionId, capUsd }),
    },
    {
      whose: "the project's monthly",
      view: useOperation("spendingCaps.ofProject", can("sessions:read") ? {} : null).data,
      canSet: isOwner,
      set: (capUsd) => call("spendingCaps.setOfProject", { capUsd }),
    },
    {
      whose: "the organization's monthly",
      view: useOperation("spendingCaps.ofOrganization", isOwner ? {} : null).data,
      canSet: isOwner,
      set: (capUsd) => call("spendingCaps.setOfOrganization", { capUsd }),
    },
  ];
  const cap = caps.find(({ view }) => view && view.spentUsd >= (view.capUsd ?? Infinity));
  if (cap?.view && cap.canSet) {
    const { spentUsd } = cap.view;
    return (
      <Button isSmall onClick={() => show((close) => <RaiseDialog cap={cap} spentUsd={spentUsd} onClose={close} />)}>
        Raise the cap
      </Button>
    );
  }
  if (!isOwner) return <span className="fw-muted">An owner can let it go on.</span>;
  // With no cap reached, it waits because its model has no price.
  return (
    caps.every(({ view }) => view) && (
      <LinkButton isSmall to={paths.organizationSettings("models")}>
        See the prices
      </LinkButton>
    )
  );
}
