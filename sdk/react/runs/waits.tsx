// What a run is waiting for, each with the way to answer it.
import { Check, Radio, X } from "lucide-react";
import { type ReactNode, useState } from "react";
import { paths } from "../../../core/console-paths.ts";
import { isApprover } from "../../../core/engine/approvers.ts";
import { KEY_MAX_CHARACTERS } from "../../../core/limits.ts";
import type { RunView, WaitView } from "../../../core/operations/runs.ts";
import { useAccess } from "../access.ts";
import { revealed } from "../content/revealed.ts";
import { useProjectId } from "../context.ts";
import { newIdempotencyKey } from "../idempotency.ts";
import {
  ActionButton,
  Button,
  counted,
  DialogButton,
  LinkButton,
  Status,
  TextArea,
  TextField,
  Time,
  textOf,
  useToast,
} from "../kit/index.ts";
import { useCall } from "../operations.ts";
import { Who } from "../who.tsx";
import { titleOfWait } from "./spans.ts";

const WAITS_AT_ONCE = 5;

const RECEIPTS = { resumed: "The run took the signal.", buffered: "The signal is kept until the run waits for it." };

const ValueField = (): ReactNode => (
  <TextArea
    label="Value"
    name="value"
    className="fw-mono"
    spellCheck={false}
    hint={'Optional. As JSON, such as 42, "yes" or {"paid": true}.'}
  />
);

function readValue(fields: FormData): unknown {
  const text = textOf(fields, "value").trim();
  try {
    return text ? JSON.parse(text) : undefined;
  } catch (error) {
    throw new Error(`The value is not JSON. Put text in double quotes. (${(error as Error).message})`);
  }
}

function SignalFields({ run }: { run: RunView }): ReactNode {
  // One for each opening of the dialog, so that sending again after a lost answer sends nothing twice.
  const [key] = useState(newIdempotencyKey);
  const awaited = run.waits?.find(({ signal }) => signal)?.signal;
  return (
    <>
      <TextField
        label="Signal"
        name="signal"
        required
        maxLength={KEY_MAX_CHARACTERS}
        defaultValue={awaited}
        hint="If the run is not waiting for it yet, it is kept until then."
      />
      <ValueField />
      <input type="hidden" name="key" value={key} />
    </>
  );
}

export function SignalButton({ run }: { run: RunView }): ReactNode {
  const call = useCall();
  const toast = useToast();
  async function send(fields: FormData): Promise<void> {
    const signal = {
      signal: textOf(fields, "signal"),
      value: readValue(fields),
      idempotencyKey: textOf(fields, "key"),
    };
    const { status } = await call("runs.signal", { workflowName: run.workflowName, runId: run.id, ...signal });
    toast(status === "discarded" ? new Error("The run had ended, so the signal was dropped.") : RECEIPTS[status]);
  }
  return (
    <DialogButton
      button={{ icon: Radio, children: "Send a signal" }}
      title="Send a signal"
      submitLabel="Send"
      onSubmit={send}
    >
      <SignalFields run={run} />
    </DialogButton>
  );
}

function Answer({ run, wait }: { run: RunView; wait: WaitView }): ReactNode {
  const projectId = useProjectId();
  const call = useCall();
  const { can, caller } = useAccess();
  const ids = { runId: run.id, pauseId: wait.id };
  if (wait.childRunId) return <LinkButton to={paths.run(projectId, wait.childRunId)}>Open the child run</LinkButton>;
  if (wait.kind === "pause" && can("runs:write")) {
    const answer = (fields: FormData): Promise<unknown> => call("runs.answer", { ...ids, value: readValue(fields) });
    return (
      <DialogButton
        button={{ tone: "primary", children: "Answer" }}
        title={titleOfWait(wait)}
        submitLabel="Send"
        onSubmit={answer}
      >
        <p>The wait ends, and the run goes on with this value.</p>
        <ValueField />
      </DialogButton>
    );
  }
  if (wait.kind !== "approval" || !caller || !isApprover(wait, caller, can("runs:write"))) return null;
  return (
    <div className="fw-row">
      <ActionButton icon={X} action={() => call("runs.approve", { ...ids, approved: false })} done="Rejected.">
        Reject
      </ActionButton>
      <ActionButton
        tone="primary"
        icon={Check}
        action={() => call("runs.approve", { ...ids, approved: true })}
        done="Approved."
      >
        Approve
      </ActionButton>
    </div>
  );
}

function Approvers({ approvers }: { approvers: string[] }): ReactNode {
  return approvers.map((name, index) => (
    <span key={name}>
      {index > 0 && " or "}
      {name.startsWith("role:") ? `the role ${name.slice("role:".length)}` : <Who id={name} />}
    </span>
  ));
}

export function Waits({ run }: { run: RunView }): ReactNode {
  const [shownCount, setShownCount] = useState(WAITS_AT_ONCE);
  const forPeople = ({ kind }: WaitView): number => Number(kind === "approval" || kind === "pause");
  const waits = (run.waits ?? []).toSorted((one, other) => forPeople(other) - forPeople(one));
  if (waits.length === 0) return null;
  return (
    <section className="fw-stack" aria-label="What it waits for">
      {waits.slice(0, shownCount).map((wait) => (
        <div key={wait.id} className="fw-card fw-run-wait">
          <Status status="waiting" isIconOnly />
          <div>
            <strong>{revealed(titleOfWait(wait))}</strong>
            {wait.details && <p>{revealed(wait.details)}</p>}
            <p className="fw-muted">
              {wait.approvers && (
                <>
                  For <Approvers approvers={wait.approvers} /> to answer.{" "}
                </>
              )}
              {wait.until && (
                <>
                  {wait.kind === "sleep" ? "Wakes" : "Times out"} <Time at={wait.until} />.
                </>
              )}
            </p>
          </div>
          <Answer run={run} wait={wait} />
        </div>
      ))}
      {waits.length > shownCount && (
        <Button className="fw-more" onClick={() => setShownCount(shownCount * 4)}>
          Show more of {counted(waits.length, "wait")}
        </Button>
      )}
    </section>
  );
}
