// An address that an agent wrote can carry what it has read to whoever steered it. So nothing is fetched unasked, and
// a link to a host that is not trusted has no `href`, which a middle click or a browser's prefetch would follow.
import "./request.css";
import { ImageIcon } from "lucide-react";
import { createContext, lazy, type ReactNode, Suspense, use, useState } from "react";
import { useFoldwork } from "../context.ts";
import { Button, Checkbox, Copyable, Dialog, Link } from "../kit/index.ts";
import { destinationOf } from "./destination.ts";
import { useShowDialog } from "./dialogs.tsx";
import { changeStored, useStored } from "./stored.ts";

// The parser is a quarter of what a first page may load, and the words can be read before it is here.
const Markdown = lazy(async () => ({ default: (await import("../content/markdown.tsx")).Markdown }));

const TRUSTED_KEY = "trusted-origins";
const IN_NEW_TAB = { target: "_blank", rel: "noopener noreferrer" };

function setTrusted(origin: string, isTrusted: boolean): void {
  changeStored<string[]>(TRUSTED_KEY, (all) => [
    ...(all ?? []).filter((other) => other !== origin),
    ...(isTrusted ? [origin] : []),
  ]);
}

function LeavingDialog({ url, onClose }: { url: URL; onClose(): void }): ReactNode {
  const [trusts, setTrusts] = useState(false);
  const isMail = url.protocol === "mailto:";
  function open(): void {
    if (trusts) setTrusted(url.origin, true);
    window.open(url, "_blank", "noopener,noreferrer");
    onClose();
  }
  return (
    <Dialog title={isMail ? "Write this email?" : `Open ${url.host}?`} onClose={onClose}>
      <div className="fw-stack">
        <p>An agent wrote this address. All that is in it goes to whoever is at the other end.</p>
        <Copyable text={url.href} label="Copy the address" />
        {!isMail && (
          <Checkbox
            label={`Trust ${url.host} from now on`}
            checked={trusts}
            onChange={({ target }) => setTrusts(target.checked)}
          />
        )}
        <footer>
          <Button onClick={onClose}>Cancel</Button>
          <Button tone="primary" onClick={open}>
            Open in a new tab
          </Button>
        </footer>
      </div>
    </Dialog>
  );
}

export function TrustedHostsDialog({ onClose }: { onClose(): void }): ReactNode {
  const origins = useStored<string[]>(TRUSTED_KEY) ?? [];
  return (
    <Dialog title="Trusted hosts" onClose={onClose}>
      <div className="fw-stack">
        <p className="fw-muted">
          {origins.length > 0
            ? "In this browser, an agent's links to these open without a question."
            : "None yet. You can trust a host when you open an agent's link to it."}
        </p>
        {origins.map((origin) => (
          <div key={origin} className="fw-row">
            <code className="fw-grow">{origin}</code>
            <Button isSmall onClick={() => setTrusted(origin, false)}>
              Stop trusting
            </Button>
          </div>
        ))}
      </div>
    </Dialog>
  );
}

const IsInLink = createContext(false);

function AgentLink({ href, children }: { href: string; children: ReactNode }): ReactNode {
  const destination = destinationOf(href, useFoldwork().url);
  const trusted = useStored<string[]>(TRUSTED_KEY);
  const show = useShowDialog();
  if (use(IsInLink) || destination.kind === "none") return children;
  const words = <IsInLink value={true}>{children}</IsInLink>;
  if (destination.kind === "console") return <Link to={destination.path}>{words}</Link>;
  const { url } = destination;
  return trusted?.includes(url.origin) ? (
    <a href={url.href} title={url.href} {...IN_NEW_TAB}>
      {words}
    </a>
  ) : (
    <button
      type="button"
      className="fw-chat-link"
      title={url.href}
      onClick={() => show((close) => <LeavingDialog url={url} onClose={close} />)}
    >
      {words}
    </button>
  );
}

function AgentImage({ src, alt }: { src: string; alt: string }): ReactNode {
  return (
    <AgentLink href={src}>
      <span className="fw-chat-image">
        <ImageIcon /> {alt || "Image"}
      </span>
    </AgentLink>
  );
}

/** It needs `<Dialogs>` above it. */
export function AgentMarkdown({ text }: { text: string }): ReactNode {
  return (
    <Suspense fallback={<p className="fw-request-text">{text}</p>}>
      <Markdown text={text} Link={AgentLink} Image={AgentImage} />
    </Suspense>
  );
}
