// The organization's object names each project in which something has changed. A follower hears of it only if their
// own share has, so the stream tells nothing of what they may not see.
import { invariant, messageOf, Refusal, refuse } from "../../core/errors.ts";
import type { InboxEvent } from "../../core/operations/inbox.ts";
import { INBOX_FOLLOWERS_MAX_COUNT } from "../../durable-objects/inbox/inbox.ts";
import type { OperationContext, ProjectContext } from "../operations/handler.ts";
import { alertsIn } from "./alerts.ts";
import { COUNT_MAX, contextsIn, findEntries, inboxOf } from "./entries.ts";

/** What changes meanwhile shares one look. */
const LOOK_GAP_MS = 250;

interface Share {
  entryIds: string[];
  /** The newest since the stream began. */
  alertId?: string;
}

class Changes {
  endReason: "expired" | "interrupted" | undefined;
  readonly #socket: WebSocket;
  readonly #expiry: ReturnType<typeof setTimeout>;
  readonly #projectIds = new Set<string>();
  #wake: (() => void) | undefined;

  constructor(socket: WebSocket, durationMs: number) {
    this.#socket = socket;
    this.#expiry = setTimeout(() => this.end("expired"), durationMs);
    socket.accept();
    socket.addEventListener("message", ({ data }) => {
      this.#projectIds.add(String(data));
      this.#wake?.();
    });
    for (const end of ["close", "error"] as const) socket.addEventListener(end, () => this.end("interrupted"));
  }

  async next(): Promise<string[]> {
    if (this.#projectIds.size === 0 && !this.endReason) await new Promise<void>((resolve) => (this.#wake = resolve));
    const projectIds = [...this.#projectIds];
    this.#projectIds.clear();
    return projectIds;
  }

  end(reason: "expired" | "interrupted"): void {
    if (this.endReason) return;
    this.endReason = reason;
    clearTimeout(this.#expiry);
    this.#socket.close(1000);
    this.#wake?.();
  }
}

async function* eventsOf(context: OperationContext, changes: Changes): AsyncGenerator<InboxEvent> {
  const beganAt = new Date().toISOString();
  const shares = new Map<string, Share>();

  /** Whether it differs from the last. */
  async function look(there: ProjectContext, withAlerts: boolean): Promise<boolean> {
    const { projectId } = there.project;
    const [entries, [alert]] = await Promise.all([
      findEntries(there, {}, COUNT_MAX),
      withAlerts ? alertsIn(there, 1) : [],
    ]);
    const before = shares.get(projectId) ?? { entryIds: [] };
    const alertId = alert && alert.createdAt >= beganAt ? alert.id : undefined;
    const share = { entryIds: entries.map(({ id }) => id), alertId };
    shares.set(projectId, share);
    return JSON.stringify(share) !== JSON.stringify(before);
  }

  function changed(): InboxEvent {
    const count = shares.values().reduce((sum, { entryIds }) => sum + entryIds.length, 0);
    return { type: "changed", count: Math.min(count, COUNT_MAX) };
  }

  try {
    const withWaiting = await contextsIn(context, await inboxOf(context).projectsWithWaiting());
    await Promise.all(withWaiting.map((there) => look(there, false)));
    yield changed();
    while (!changes.endReason) {
      const withNews = await contextsIn(context, await changes.next());
      const differences = await Promise.all(withNews.map((there) => look(there, true)));
      if (differences.includes(true)) yield changed();
      if (!changes.endReason) await scheduler.wait(LOOK_GAP_MS);
    }
  } catch (error) {
    if (!(error instanceof Refusal)) console.error(`An inbox's stream failed: ${messageOf(error)}`);
  } finally {
    changes.end("interrupted");
  }
  yield { type: "end", reason: changes.endReason ?? "interrupted" };
}

export async function followInbox(context: OperationContext, durationMs: number): Promise<AsyncIterable<InboxEvent>> {
  // Before anything is read, so that no change falls between the two.
  const { status, webSocket } = await inboxOf(context).fetch("http://inbox", { headers: { upgrade: "websocket" } });
  if (status === 429) refuse("over_limit", `This organization has ${INBOX_FOLLOWERS_MAX_COUNT} inbox streams open.`);
  invariant(webSocket, "the inbox did not open a WebSocket");
  const changes = new Changes(webSocket, durationMs);
  context.left?.addEventListener("abort", () => changes.end("interrupted"));
  return eventsOf(context, changes);
}
