import { Webhook } from "lucide-react";
import type { ReactNode } from "react";
import type { WebhookView } from "../../core/operations/triggers.ts";
import { useAccess } from "../../sdk/react/access.ts";
import { Empty, Loaded } from "../../sdk/react/kit/index.ts";
import { useList } from "../../sdk/react/operations.ts";
import { ToWorkflows, TriggersPage } from "./frame.tsx";
import { WebhookCard } from "./webhook-card.tsx";

export function Webhooks(): ReactNode {
  const seesAll = useAccess().can("webhooks:read");
  const ofProject = useList("webhooks.list", seesAll ? {} : null, { loadsAll: true });
  const enablements = useList("ownEnablements.list", {}, { loadsAll: true });
  // Workflows can share a URL.
  const own = new Map(enablements.data?.flatMap(({ webhooks = [] }) => webhooks).map((one) => [one.name, one]));
  function cards(webhooks: WebhookView[]): ReactNode {
    if (webhooks.length + own.size === 0)
      return (
        <Empty icon={Webhook} title="No webhooks are enabled" action={<ToWorkflows />}>
          A webhook lets another service start a workflow. Enable a workflow that has one, and its URL appears here.
        </Empty>
      );
    return (
      <div className="fw-stack">
        <p className="fw-muted">Give each URL to the service that sends to it. Keep it as you would a password.</p>
        {webhooks.map((webhook) => (
          <WebhookCard key={webhook.name} webhook={webhook} />
        ))}
        {Array.from(own.values(), (webhook) => (
          <WebhookCard key={webhook.name} webhook={webhook} isOwn />
        ))}
      </div>
    );
  }
  return (
    <TriggersPage>
      <Loaded query={enablements}>{() => (seesAll ? <Loaded query={ofProject}>{cards}</Loaded> : cards([]))}</Loaded>
    </TriggersPage>
  );
}
