// What the object remembers of its remote. It holds a connection's name, and never a credential.
// The link and which branches are ours are records of the ref log, which the caller saves. `State` is lost in a rebuild.
import type { AlertEvent } from "../../../core/alerts.ts";
import type { Caller } from "../../../core/caller.ts";
import { refuse } from "../../../core/errors.ts";
import { newId, sha256Hex } from "../../../core/ids.ts";
import type { RemoteView } from "../../../core/operations/remotes.ts";
import type { Author } from "../format/commit.ts";
import type { GitSandbox } from "../merge/native.ts";
import type { RefLog } from "../ref-log.ts";
import type { Parts, Pusher } from "../remote/receive-pack.ts";

const LINK_KEY = "remote";

export interface Syncer extends Pusher {
  caller: Caller;
  author: Author;
}

export interface SyncParts extends Parts {
  links: Links;
  sandbox: GitSandbox;
  raise(event: AlertEvent): Promise<void>;
}

type Settings = Pick<RemoteView, "url" | "connection" | "origin" | "defaultBranch"> & { caller: Caller };

interface State {
  lastSync?: NonNullable<RemoteView["lastSync"]>;
  /** Where the remote's default branch last was. */
  remoteId?: string | null;
  /** Where main was when a sync last ended, or was given up. */
  settledId?: string | null;
  due?: { atMs: number; attempts: number };
}

/** While the two sides conflict. `sentId` is set once the remote has confirmed it. */
interface Rescue {
  branch: string;
  sentId?: string;
}

export type Link = Settings & State & { version: 1; id: string };

export function viewOf({ url, connection, origin, defaultBranch, caller, lastSync, due }: Link): RemoteView {
  const nextSyncAt = due ? new Date(due.atMs).toISOString() : null;
  return { url, connection, origin, defaultBranch, linkedBy: caller.id, lastSync: lastSync ?? null, nextSyncAt };
}

const sentKey = ({ url }: Link, branch: string): string => `sent ${sha256Hex(url)} ${branch}`;
const rescueKey = ({ url }: Link): string => `rescue ${sha256Hex(url)}`;

export class Links {
  readonly #kv: SyncKvStorage;
  readonly #log: RefLog;

  constructor(kv: SyncKvStorage, log: RefLog) {
    this.#kv = kv;
    this.#log = log;
  }

  find(): Link | undefined {
    return this.#kv.get<Link>(LINK_KEY);
  }

  get(): Link {
    return this.find() ?? refuse("not_found", "The project has no remote. Link one first.");
  }

  /** Gives the link to `url`, if there is one, and refuses while there is one to another. */
  findTo(url: string): Link | undefined {
    const link = this.find();
    if (link && link.url !== url)
      refuse(
        "wrong_state",
        `The project is linked to ${link.url}. Give exactly that URL to keep the link, or unlink it first.`,
      );
    return link;
  }

  /** Call it before each write on either side, since unlinking does not wait for a sync. */
  expect({ id }: Link): void {
    if (this.find()?.id !== id) refuse("unavailable", "The project's remote was changed during this call. Try again.");
  }

  put(settings: Settings, state: State): void {
    const link: Link = { ...settings, version: 1, id: newId("link") };
    this.#log.record(LINK_KEY, link);
    this.note(link, state);
  }

  /** Does nothing once the link is another. */
  note({ id }: Link, state: State): void {
    const link = this.find();
    if (link?.id === id) this.#kv.put(LINK_KEY, { ...link, ...state });
  }

  delete(): void {
    this.#log.record(LINK_KEY, null);
  }

  /** Where our last push to a `work/` branch may have left it. Anywhere else, it is not ours alone. */
  sentTo(link: Link, branch: string): string[] {
    return this.#kv.get<string[]>(sentKey(link, branch)) ?? [];
  }

  noteSent(link: Link, branch: string, ids: string[]): void {
    this.#log.record(sentKey(link, branch), ids);
  }

  rescueOf(link: Link): Rescue | undefined {
    return this.#kv.get<Rescue>(rescueKey(link));
  }

  noteRescue(link: Link, rescue: Rescue | null): void {
    this.#log.record(rescueKey(link), rescue);
  }
}
