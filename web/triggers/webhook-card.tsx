import "./triggers.css";
import { Eye, EyeOff, RefreshCw, Send } from "lucide-react";
import { type ReactNode, useState } from "react";
import { paths } from "../../core/console-paths.ts";
import type { WebhookView } from "../../core/operations/triggers.ts";
import { useAccess } from "../../sdk/react/access.ts";
import { useProjectId } from "../../sdk/react/context.ts";
import {
  Badge,
  Button,
  CopyButton,
  DialogButton,
  LinkButton,
  Note,
  TextArea,
  TextField,
  textOf,
  useNavigate,
  useToast,
} from "../../sdk/react/kit/index.ts";
import { useCall } from "../../sdk/react/operations.ts";
import { WorkflowLinks } from "../workflows/live.tsx";
import { describeVerification } from "./words.ts";

/** Whoever sees it can start runs, so it stays off a shared screen. */
function SecretUrl({ url }: { url: string }): ReactNode {
  const [isShown, setShown] = useState(false);
  return (
    <div className="fw-copyable">
      <code>{isShown ? url : url.replace(/[^/]+$/, "••••••••••••")}</code>
      <Button
        tone="quiet"
        isSmall
        icon={isShown ? EyeOff : Eye}
        label={isShown ? "Hide the URL" : "Reveal the URL"}
        onClick={() => setShown(!isShown)}
      />
      <CopyButton text={url} label="Copy the URL" />
    </div>
  );
}

function SendTest({ name, scheme }: WebhookView): ReactNode {
  const call = useCall();
  const toast = useToast();
  const navigate = useNavigate();
  const projectId = useProjectId();
  const isKnownSender = scheme !== null && scheme !== "hmac" && scheme !== "token";
  async function send(fields: FormData): Promise<void> {
    const wishes = { body: textOf(fields, "body") || undefined, event: textOf(fields, "event") || undefined };
    const { status, answer } = await call("webhooks.send", { name, ...wishes });
    if (status >= 400) throw new Error(`The webhook answered ${status}. ${Object(answer).error?.message ?? ""}`);
    toast("The test was delivered.");
    navigate(paths.deliveries(projectId, { webhook: name }));
  }
  return (
    <DialogButton
      button={{ isSmall: true, icon: Send, children: "Send a test" }}
      title={`Send a test to “${name}”`}
      submitLabel="Send"
      onSubmit={send}
    >
      <p>It arrives as if from the sender, and starts real runs.</p>
      {isKnownSender && (
        <TextField name="event" label="Event" hint="The sender's name for it. Empty for a common one." />
      )}
      <TextArea
        name="body"
        label="Body"
        className="fw-mono"
        spellCheck={false}
        hint="Empty for a sample that fits the workflows."
      />
    </DialogButton>
  );
}

function Rotate({ name }: WebhookView): ReactNode {
  const call = useCall();
  const toast = useToast();
  return (
    <DialogButton
      button={{ isSmall: true, icon: RefreshCw, children: "Replace the URL" }}
      title={`Replace the URL of “${name}”?`}
      submitLabel="Replace"
      isDangerous
      onSubmit={() => call("webhooks.rotate", { name }).then(() => toast("It has a new URL. Give that to its sender."))}
    >
      <p>
        The present URL stops working, and cannot be brought back. Deliveries are refused until you give the new one to
        the sender.
      </p>
    </DialogButton>
  );
}

export function WebhookCard({ webhook, isOwn }: { webhook: WebhookView; isOwn?: boolean }): ReactNode {
  const projectId = useProjectId();
  const { can } = useAccess();
  const { name, url, scheme, missingSecrets, workflows } = webhook;
  const canChange = !isOwn && can("webhooks:write");
  const toSecrets = can("secrets:write") && (
    <LinkButton isSmall to={paths.settings(projectId, "secrets")}>
      Set secrets
    </LinkButton>
  );
  return (
    <section className="fw-card fw-stack trigger-card" aria-label={`${isOwn ? "Your webhook" : "Webhook"} ${name}`}>
      <header className="fw-row">
        <div className="fw-row">
          <strong>{name}</strong>
          {isOwn && <Badge tone="accent">Yours</Badge>}
          <Badge tone={scheme ? "success" : "neutral"}>{scheme ? "Verifies its sender" : "Guarded by its URL"}</Badge>
        </div>
        <LinkButton isSmall to={paths.deliveries(projectId, { webhook: name, whose: isOwn ? "mine" : undefined })}>
          Deliveries
        </LinkButton>
        {canChange && can("secrets:write") && missingSecrets.length === 0 && <SendTest {...webhook} />}
        {canChange && <Rotate {...webhook} />}
      </header>
      {missingSecrets.length > 0 && (
        <Note tone="warning" action={toSecrets}>
          Requests that need the secret {missingSecrets.join(" or ")} are refused, since it is not set.
        </Note>
      )}
      <SecretUrl key={url} url={url} />
      <p className="fw-muted">
        {describeVerification(scheme)} It is for <WorkflowLinks names={workflows} />.
      </p>
    </section>
  );
}
