import { BellRing } from "lucide-react";
import { type ReactNode, useState } from "react";
import { ALERT_PERMISSIONS, type AlertKind } from "../../core/alerts.ts";
import type { ChannelView } from "../../core/operations/alerts.ts";
import { useAccess } from "../../sdk/react/access.ts";
import {
  ActionButton,
  Badge,
  Checkbox,
  counted,
  Select,
  TextArea,
  TextField,
  Time,
  textOf,
} from "../../sdk/react/kit/index.ts";
import { useCall, useList } from "../../sdk/react/operations.ts";
import { ChangeButton, findNow } from "./changing.tsx";
import { chosenOf, linesOf, optionalOf } from "./fields.ts";
import { AddButton, Listing, RemoveButton, ShownOnce, TwoLines } from "./listing.tsx";

const KINDS: Record<AlertKind, string> = {
  "run.failed": "A run fails",
  "items.failed": "Items of a batch fail",
  "approval.waiting": "An approval waits",
  "trigger.refused": "A trigger cannot start a run",
  "schedule.failed": "A schedule fails",
  "deploy.failed": "A deploy fails",
  "delivery.refused": "A webhook is refused",
  "connection.expired": "A connection expires",
  "enablement.stale": "A workflow must be enabled again",
  "sync.failed": "A sync with the code host fails",
  "sync.rescued": "A sync sets work aside",
};

const TYPES = { email: "Email", slack: "Slack", webhook: "Webhook" };

function ReceiverFields(): ReactNode {
  const [type, setType] = useState("email");
  return (
    <>
      <div className="settings-columns">
        <TextField name="name" label="Name" placeholder="on-call" required />
        <Select name="type" label="Send by" value={type} onChange={({ target }) => setType(target.value)}>
          {Object.entries(TYPES).map(([value, title]) => (
            <option key={value} value={value}>
              {title}
            </option>
          ))}
        </Select>
      </div>
      {type === "email" ? (
        <TextField
          name="address"
          type="email"
          label="Email address"
          hint="That of a member who may read what is chosen below."
          required
        />
      ) : (
        <TextField
          name="url"
          type="url"
          label={type === "slack" ? "Slack's incoming webhook URL" : "URL"}
          hint="It cannot be read back."
          required
        />
      )}
    </>
  );
}

type Choice = Pick<ChannelView, "kinds" | "workflows">;

function ChoiceFields({ channel }: { channel?: Choice }): ReactNode {
  const { can } = useAccess();
  const kinds = (Object.keys(KINDS) as AlertKind[]).filter(
    (kind) => can(ALERT_PERMISSIONS[kind]) || channel?.kinds.includes(kind),
  );
  return (
    <>
      <fieldset className="settings-choices settings-columns">
        <legend>When</legend>
        {kinds.map((kind) => (
          <Checkbox
            key={kind}
            name="kinds"
            value={kind}
            label={KINDS[kind]}
            defaultChecked={channel?.kinds.includes(kind) ?? true}
          />
        ))}
      </fieldset>
      <TextArea
        name="workflows"
        label="Only for these workflows"
        hint="One on each line. Leave it empty for all."
        defaultValue={channel?.workflows?.join("\n")}
      />
    </>
  );
}

function choiceOf(fields: FormData): { kinds: AlertKind[]; workflows: string[] | null } {
  const workflows = linesOf(fields, "workflows");
  return { kinds: chosenOf(fields, "kinds") as AlertKind[], workflows: workflows.length > 0 ? workflows : null };
}

function LastDelivery({ lastDelivery: last }: ChannelView): ReactNode {
  if (!last) return <span className="fw-muted">None yet</span>;
  return last.error ? (
    <>
      <Badge tone="danger">Failed</Badge> {last.error}
    </>
  ) : (
    <Time at={last.at} />
  );
}

export default function AlertChannels(): ReactNode {
  const call = useCall();
  const canWrite = useAccess().can("automations:write");
  const [secret, setSecret] = useState<string>();

  async function add(fields: FormData): Promise<void> {
    const receiver = { address: optionalOf(fields, "address"), url: optionalOf(fields, "url") };
    const type = textOf(fields, "type") as ChannelView["type"];
    setSecret(
      (
        await call("alertChannels.create", {
          name: textOf(fields, "name").trim(),
          type,
          ...receiver,
          ...choiceOf(fields),
        })
      ).secret,
    );
  }

  async function choiceNow(name: string): Promise<Choice | undefined> {
    const channel = await findNow(call, "alertChannels.list", (one) => one.name === name);
    return channel && { kinds: channel.kinds, workflows: channel.workflows };
  }

  async function test(name: string): Promise<void> {
    const { error } = await call("alertChannels.test", { name });
    if (error) throw new Error(`The test was not delivered. ${error}`);
  }

  return (
    <>
      <Listing
        title="Alert channels"
        description="Be told when something fails or waits. Repeats of one trouble are gathered into one alert."
        add={
          canWrite && (
            <AddButton title="Add a channel" submitLabel="Add" isWide onSubmit={add}>
              <ReceiverFields />
              <ChoiceFields />
            </AddButton>
          )
        }
        list={useList("alertChannels.list", {})}
        empty={[BellRing, "Nobody is told yet", "Add an email address, a Slack channel or a webhook."]}
        keyOf={({ name }) => name}
        columns={[
          { title: "Name", cell: ({ name, type, to }) => <TwoLines first={name} second={`${TYPES[type]}, ${to}`} /> },
          { title: "Told of", isSecondary: true, cell: ({ kinds }) => `${counted(kinds.length, "kind")} of event` },
          { title: "Last delivery", isSecondary: true, cell: (channel) => <LastDelivery {...channel} /> },
        ]}
        actions={
          canWrite &&
          (({ name }) => (
            <>
              <ActionButton isSmall action={() => test(name)} done="The test was delivered.">
                Test
              </ActionButton>
              <ChangeButton
                title={`Change ${name}`}
                isWide
                load={() => choiceNow(name)}
                onSubmit={(fields) => call("alertChannels.change", { name, ...choiceOf(fields) })}
              >
                {(choice) => <ChoiceFields channel={choice} />}
              </ChangeButton>
              <RemoveButton name={name} onRemove={() => call("alertChannels.delete", { name })}>
                It gets no more alerts, and those that wait for it are dropped.
              </RemoveButton>
            </>
          ))
        }
      />
      {secret && <ShownOnce what="signing secret" value={secret} onClose={() => setSecret(undefined)} />}
    </>
  );
}
