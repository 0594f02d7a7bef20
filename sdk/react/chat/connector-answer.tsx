// A connector asks for a form to be filled, or for a page to be visited.
import { ExternalLink } from "lucide-react";
import { type ReactNode, useState } from "react";
import { Button, Copyable } from "../kit/index.ts";
import { SchemaForm } from "../schema-form/schema-form.tsx";
import { blankOf } from "../schema-form/shapes.ts";
import type { Answering } from "./request-card.tsx";

function ConnectorPage({ url }: { url: string }): ReactNode {
  const page = URL.parse(url);
  if (!page || !/^https?:$/.test(page.protocol)) return null;
  return (
    <>
      <Copyable text={page.href} label="Copy the address" />
      <div className="fw-row fw-request-options">
        <Button icon={ExternalLink} onClick={() => window.open(page, "_blank", "noopener,noreferrer")}>
          Open {page.host}
        </Button>
      </div>
    </>
  );
}

export default function ConnectorAnswer({
  request: { call, schema = {} },
  sending,
  error,
  answer,
}: Answering): ReactNode {
  const url = call?.connector?.url;
  const [value, setValue] = useState<unknown>(() => blankOf(schema));
  return (
    <form
      className="fw-stack"
      onSubmit={(event) => {
        event.preventDefault();
        answer(url ? { action: "accept" } : { value: value ?? {} });
      }}
    >
      {url ? (
        <ConnectorPage url={url} />
      ) : (
        <SchemaForm label="Answer" schema={schema} value={value} error={error} onChange={setValue} />
      )}
      <div className="fw-row fw-request-answer">
        <small className="fw-muted">{!url && "Your answer stays in the chat, so give no password or key."}</small>
        <Button isBusy={sending?.action === "decline"} onClick={() => answer({ action: "decline" })}>
          Decline
        </Button>
        <Button type="submit" tone="primary" isBusy={sending && sending.action !== "decline"}>
          {url ? "I have done it" : "Submit"}
        </Button>
      </div>
    </form>
  );
}
