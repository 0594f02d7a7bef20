// What each kind of entry shows of itself, with the means to answer it.
import { lazy, type ReactNode, Suspense } from "react";
import type { InboxEntry } from "../../core/operations/inbox.ts";
import { revealed } from "../../sdk/react/content/revealed.ts";
import {
  Button,
  DialogButton,
  ErrorNote,
  Facts,
  formatUsd,
  Loading,
  TextField,
  textOf,
  useToast,
} from "../../sdk/react/kit/index.ts";
import { useAction, useCall } from "../../sdk/react/operations.ts";

const RequestCard = lazy(async () => ({
  default: (await import("../../sdk/react/chat/request-card.tsx")).RequestCard,
}));

type Of<Kind> = { entry: InboxEntry & { kind: Kind } };

interface DecisionProps {
  no: [label: string, done: string];
  yes: [label: string, done: string];
  decide(isYes: boolean): Promise<unknown>;
}

function Decision({ no, yes, decide }: DecisionProps): ReactNode {
  const toast = useToast();
  // Within the work, since the entry may be gone by the time that it ends.
  const deciding = useAction(async (isYes: boolean) => decide(isYes).then(() => toast((isYes ? yes : no)[1])));
  const isBusy = deciding.isPending || deciding.isSuccess;
  return (
    <>
      <ErrorNote error={deciding.error} />
      <div className="inbox-buttons">
        {[false, true].map((isYes) => (
          <Button
            key={String(isYes)}
            tone={isYes ? "primary" : undefined}
            isBusy={isBusy && deciding.variables === isYes}
            onClick={() => isBusy || deciding.mutate(isYes)}
          >
            {(isYes ? yes : no)[0]}
          </Button>
        ))}
      </div>
    </>
  );
}

function Approval({ entry: { title, details, runId, pauseId } }: Of<"approval">): ReactNode {
  const call = useCall();
  return (
    <>
      <h3>{revealed(title)}</h3>
      {details && <p className="inbox-text">{revealed(details)}</p>}
      <Decision
        no={["Reject", "Rejected"]}
        yes={["Approve", "Approved"]}
        decide={(approved) => call("runs.approve", { runId, pauseId, approved })}
      />
    </>
  );
}

function Ask({ entry: { title, ask } }: Of<"ask">): ReactNode {
  const call = useCall();
  // What is allowed is these very arguments, so none is renamed, folded or left out.
  const facts = Object.entries(ask.args).map(([name, value]) => [
    revealed(name),
    <span key={name} className="inbox-text">
      {revealed(typeof value === "string" && value ? value : JSON.stringify(value, null, 2))}
    </span>,
  ]);
  return (
    <>
      <h3>{revealed(title)}</h3>
      {facts.length > 0 && <Facts facts={Object.fromEntries(facts)} />}
      <Decision
        no={["Deny", "Denied"]}
        yes={["Allow", "Allowed"]}
        decide={(allowed) => call("connections.answer", { askId: ask.id, allowed })}
      />
    </>
  );
}

const CAP_NAMES = {
  session: "this chat's cap",
  project: "the project's monthly cap",
  organization: "the organization's monthly cap",
};

function Cap({ entry: { title, scope, capUsd, sessionId, turnId } }: Of<"cap">): ReactNode {
  const call = useCall();
  function raise(fields: FormData): Promise<unknown> {
    const cap = { capUsd: Number(textOf(fields, "capUsd")) };
    if (scope === "session") return call("spendingCaps.setOfSession", { sessionId, ...cap });
    return call(scope === "project" ? "spendingCaps.setOfProject" : "spendingCaps.setOfOrganization", cap);
  }
  return (
    <>
      <h3>{title}</h3>
      <p>
        It has used up {CAP_NAMES[scope]}
        {capUsd === undefined
          ? `, and goes on when ${scope === "session" ? "someone who manages the project's chats" : "an owner"} raises it.`
          : ` of ${formatUsd(capUsd)}, and goes on when that is raised.`}
      </p>
      <div className="inbox-buttons">
        <DialogButton
          button={{ children: "Stop the agent" }}
          title="Stop the agent?"
          submitLabel="Stop"
          isDangerous
          onSubmit={() =>
            call("sessions.command", { sessionId, commandId: `stop ${turnId}`, type: "interrupt", turnId })
          }
        >
          <p>It leaves this message unfinished, and keeps the work that it has done.</p>
        </DialogButton>
        {capUsd !== undefined && (
          <DialogButton
            button={{ tone: "primary", children: "Raise the cap" }}
            title={`Raise ${CAP_NAMES[scope]}`}
            submitLabel="Raise"
            onSubmit={raise}
          >
            <TextField
              label="New cap in US dollars"
              hint={`It is ${formatUsd(capUsd)} now.`}
              name="capUsd"
              type="number"
              step="any"
              min={capUsd}
              required
              defaultValue={Math.max(1, capUsd * 2)}
            />
          </DialogButton>
        )}
      </div>
    </>
  );
}

export function Answer({ entry }: { entry: InboxEntry }): ReactNode {
  switch (entry.kind) {
    case "approval":
      return <Approval entry={entry} />;
    case "ask":
      return <Ask entry={entry} />;
    case "cap":
      return <Cap entry={entry} />;
    case "request":
      return (
        <Suspense fallback={<Loading />}>
          <RequestCard sessionId={entry.sessionId} request={entry.request} />
        </Suspense>
      );
  }
}
