import { useQuery } from "@tanstack/react-query";
import { Bell, BellOff } from "lucide-react";
import type { ReactNode } from "react";
import { paths } from "../../core/console-paths.ts";
import type { PushSubscriptionView } from "../../core/operations/push.ts";
import {
  ActionButton,
  Badge,
  Button,
  DialogButton,
  ErrorNote,
  Loaded,
  Note,
  Section,
  Table,
  Time,
} from "../../sdk/react/kit/index.ts";
import { useAction, useCall, useList } from "../../sdk/react/operations.ts";
import { Page } from "../shell/page.tsx";
import { canPush, ownEndpointSha256, turnOffPushes, turnOnPushes } from "./device.ts";

function ThisDevice({ own }: { own: PushSubscriptionView | undefined }): ReactNode {
  const call = useCall();
  const turningOn = useAction(() => turnOnPushes(call));
  if (!canPush())
    return (
      <Note>
        This browser cannot get notifications here. On an iPhone or iPad, press Share, then Add to Home Screen, and open
        Foldwork from there.
      </Note>
    );
  if (own) {
    const off = (
      <ActionButton icon={BellOff} action={() => turnOffPushes(call, own.id)}>
        Turn off
      </ActionButton>
    );
    return (
      <Note tone="success" action={off}>
        Notifications are on. They pause while you are signed out.
      </Note>
    );
  }
  const on = (
    <Button tone="primary" icon={Bell} isBusy={turningOn.isPending} onClick={() => turningOn.mutate()}>
      Turn on
    </Button>
  );
  return (
    <>
      <Note action={on}>Notifications are off.</Note>
      <ErrorNote error={turningOn.error} />
    </>
  );
}

function Remove({ device: { id, name } }: { device: PushSubscriptionView }): ReactNode {
  const call = useCall();
  return (
    <DialogButton
      button={{ isSmall: true, children: "Remove", "aria-label": `Remove ${name}` }}
      title={`Remove ${name}?`}
      submitLabel="Remove"
      isDangerous
      onSubmit={() => call("pushSubscriptions.delete", { subscriptionId: id })}
    >
      <p>It gets no more notifications until you next sign in on it. This does not sign it out.</p>
    </DialogButton>
  );
}

export function Notifications(): ReactNode {
  const devices = useList("pushSubscriptions.list", {});
  const ownSha256 = useQuery({ queryKey: ["own push endpoint"], queryFn: ownEndpointSha256 }).data;
  const isOwn = ({ endpointSha256 }: PushSubscriptionView): boolean => endpointSha256 === ownSha256;
  return (
    <Page title="Notifications" crumbs={[{ title: "Inbox", to: paths.inbox() }]} layout="narrow">
      <Loaded query={devices}>
        {(all) => (
          <>
            <Section
              title="This device"
              description="Be told when an approval or a question waits for you, also while Foldwork is closed."
            >
              <ThisDevice own={all.find(isOwn)} />
            </Section>
            {all.length > 0 && (
              <Section title="Your devices">
                <Table
                  label="Your devices"
                  rows={all}
                  keyOf={({ id }) => id}
                  columns={[
                    { title: "Device", cell: ({ name }) => name },
                    { title: "Through", isSecondary: true, cell: ({ host }) => host },
                    { title: "Added", cell: ({ createdAt }) => <Time at={createdAt} /> },
                    {
                      title: "Actions",
                      isTitleHidden: true,
                      isRight: true,
                      cell: (device) => (isOwn(device) ? <Badge>This device</Badge> : <Remove device={device} />),
                    },
                  ]}
                />
              </Section>
            )}
          </>
        )}
      </Loaded>
    </Page>
  );
}
