import { Bell, CircleCheck, Inbox } from "lucide-react";
import { type ReactNode, useEffect, useState } from "react";
import { paths } from "../../core/console-paths.ts";
import { Refusal } from "../../core/errors.ts";
import type { InboxEntry } from "../../core/operations/inbox.ts";
import { Empty, LinkButton, Loaded, LoadMore, Section } from "../../sdk/react/kit/index.ts";
import { useList, useOperation } from "../../sdk/react/operations.ts";
import { AlertTable } from "../alerts/table.tsx";
import { useSectionSegments } from "../shell/location.ts";
import { NotFound, Page } from "../shell/page.tsx";
import { Entry } from "./entry.tsx";
import { Notifications } from "./notifications.tsx";

/** When the list moves, a tap that was meant for one entry must not answer another. */
const SETTLE_MS = 600;

function Entries({ entries }: { entries: InboxEntry[] }): ReactNode {
  const order = entries.map(({ id }) => id).join();
  const [settledOrder, setSettledOrder] = useState(order);
  useEffect(() => {
    const timer = setTimeout(() => setSettledOrder(order), SETTLE_MS);
    return () => clearTimeout(timer);
  }, [order]);
  return (
    <div className="fw-stack inbox-entries" data-moving={order !== settledOrder || undefined}>
      {entries.map((entry) => (
        <Entry key={entry.id} entry={entry} />
      ))}
    </div>
  );
}

function All(): ReactNode {
  const entries = useList("inbox.list", {});
  const alerts = useOperation("inbox.alerts", {});
  const actions = (
    <LinkButton icon={Bell} to={paths.notifications()}>
      Notifications
    </LinkButton>
  );
  const empty = (
    <Empty icon={Inbox} title="Nothing waits for you">
      Approvals and agents' questions from all your projects come here. Turn on notifications to be told of them.
    </Empty>
  );
  return (
    <Page title="Inbox" actions={actions} layout="narrow">
      <Loaded query={entries} empty={!entries.hasNextPage && empty}>
        {(all) => (
          <Section title="Waiting for you">
            <Entries entries={all} />
            <LoadMore list={entries} />
          </Section>
        )}
      </Loaded>
      {!entries.isPending && !alerts.isPending && alerts.data?.items.length !== 0 && (
        <Section title="Recent alerts">
          <Loaded query={alerts}>{({ items }) => <AlertTable alerts={items} withProject />}</Loaded>
        </Section>
      )}
    </Page>
  );
}

function One({ projectId, entryId }: { projectId: string; entryId: string }): ReactNode {
  const found = useOperation("inbox.ofProject", { projectId, entryId });
  const gone = (
    <Empty
      icon={CircleCheck}
      title="Nothing to answer here"
      action={<LinkButton to={paths.inbox()}>Go to your inbox</LinkButton>}
    >
      It has been answered, has run out of time, or waits for someone else.
    </Empty>
  );
  // An approver from outside the project can see the project only while something in it waits for them.
  const isHidden = found.error instanceof Refusal && found.error.code === "not_found";
  return (
    <Page title="Request" crumbs={[{ title: "Inbox", to: paths.inbox() }]} layout="narrow">
      {isHidden ? (
        gone
      ) : (
        <Loaded query={found}>{({ items: [entry] }) => (entry ? <Entry key={entry.id} entry={entry} /> : gone)}</Loaded>
      )}
    </Page>
  );
}

export default function InboxPages(): ReactNode {
  const [first, entryId] = useSectionSegments();
  if (!first) return <All />;
  if (first === "notifications") return <Notifications />;
  return entryId ? <One projectId={first} entryId={entryId} /> : <NotFound />;
}
