// The repository's dealings with its remote, as the Worker asks for them.
import { type Actor, auditEntry } from "../../../core/audit.ts";
import { type Answer, answer, refuse } from "../../../core/errors.ts";
import { DEFAULT_BRANCH } from "../../../core/operations/files.ts";
import { type RemoteView, type Synced, WORK_PREFIX } from "../../../core/operations/remotes.ts";
import { Turns } from "../../shared/turns.ts";
import { Graph } from "../graph.ts";
import { checkBranch, quote } from "../names.ts";
import { branchRef } from "../refs.ts";
import { fetchDefault } from "./fetch.ts";
import { Imports } from "./imports.ts";
import { type Link, Links, type Syncer, type SyncParts, viewOf } from "./link.ts";
import { BRANCHES, listRefs, TAGS } from "./listing.ts";
import { pushGuarded } from "./push.ts";
import { Schedule, type SyncAs } from "./schedule.ts";
import { Sync } from "./sync.ts";
import { type Destination, Wire } from "./wire.ts";

export interface LinkRequest {
  connection?: string;
  defaultBranch?: string;
}

/** `movedToId` is where it moved main to, which it may have done before it failed. */
export type SyncReply = Answer<Synced> & { movedToId?: string };

export class Remote {
  readonly imports: Imports;
  readonly schedule: Schedule;
  readonly #parts: SyncParts;
  readonly #turns = new Turns();

  constructor(parts: Omit<SyncParts, "links">, storage: DurableObjectStorage, syncAs: SyncAs) {
    this.#parts = { ...parts, links: new Links(storage.kv, parts.log) };
    this.imports = new Imports(this.#parts, storage.kv);
    this.schedule = new Schedule(this.#parts, storage, syncAs);
  }

  async view(): Promise<RemoteView> {
    await this.schedule.arm();
    return viewOf(this.#parts.links.get());
  }

  async link(destination: Destination, request: LinkRequest, { caller, actor }: Syncer): Promise<RemoteView> {
    const { links, audit, log } = this.#parts;
    const { url } = destination;
    links.findTo(url);
    const listing = await listRefs(new Wire(destination), "git-upload-pack", [BRANCHES, TAGS]);
    const before = links.findTo(url);
    const origin = before?.origin ?? (listing.refs.size === 0 && !listing.headId ? "created" : "imported");
    // Another branch would bring its commits to main with the next sync, and main cannot be rewound.
    const stays = before && (origin === "created" || listing.refs.has(branchRef(before.defaultBranch)));
    const kept = stays ? before.defaultBranch : undefined;
    const { connection, defaultBranch = kept ?? listing.defaultBranch() ?? DEFAULT_BRANCH } = request;
    checkBranch(defaultBranch);
    if (origin === "imported" && !listing.refs.has(branchRef(defaultBranch)))
      refuse("invalid_request", `The remote has history, and no branch ${quote(defaultBranch)}.`);
    const { lastSync, remoteId } = before ?? {};
    links.put({ url, connection, origin, defaultBranch, caller }, { lastSync, remoteId });
    audit.add(auditEntry(actor, "remote.linked", url, { connection, origin }));
    await log.save();
    return this.view();
  }

  unlink(actor: Actor): { url: string } {
    const { links, audit } = this.#parts;
    const { url } = links.get();
    links.delete();
    audit.add(auditEntry(actor, "remote.unlinked", url));
    return { url };
  }

  sync(destination: Destination, syncer: Syncer): Promise<SyncReply> {
    return this.#inTurn(destination, async (wire, link) => {
      const { links } = this.#parts;
      const sync = new Sync(this.#parts, wire, link, syncer);
      const synced = await answer(() => sync.run());
      const at = new Date().toISOString();
      if (synced.refusal) {
        const { code, message } = synced.refusal;
        links.note(link, { lastSync: { at, error: { code, message } } });
      } else {
        const { sha, remoteSha, rescueBranch } = synced.value;
        if (rescueBranch) {
          const message = `main was sent to ${rescueBranch}. Merge that on the code host, and the sync goes on.`;
          await this.#parts.raise({ kind: "sync.rescued", subject: link.defaultBranch, origin: rescueBranch, message });
        }
        links.note(link, {
          lastSync: { at, result: synced.value },
          settledId: sha,
          remoteId: remoteSha,
          due: undefined,
        });
      }
      await this.schedule.arm();
      return { ...synced, movedToId: sync.movedToId };
    });
  }

  /** Adds to the last sync how the deploy of `sha` went. */
  noteDeploy(sha: string, deploy: string): void {
    const link = this.#parts.links.find();
    const { at, result } = link?.lastSync ?? {};
    if (link && at && result?.sha === sha)
      this.#parts.links.note(link, { lastSync: { at, result: { ...result, deploy } } });
  }

  async pushBranch(
    destination: Destination,
    { sha, name }: { sha: string; name: string },
    syncer: Syncer,
  ): Promise<{ branch: string; sha: string }> {
    const { objects, refs } = this.#parts;
    const branch = name.startsWith(WORK_PREFIX) ? name : WORK_PREFIX + name;
    checkBranch(branch);
    // An id may name what was deleted from every branch, and is only still deployed.
    const tips = refs
      .all()
      .filter((ref) => ref.name.startsWith(BRANCHES) || ref.name.startsWith(TAGS))
      .map(({ id, peeledId }) => peeledId ?? id)
      .filter((id) => objects.linked(id));
    if (!(await new Graph(objects).reaches(tips, [sha]))) refuse("not_found", `No branch or tag leads to ${sha}.`);
    return this.#inTurn(destination, async (wire, link) => {
      if (branch === link.defaultBranch) refuse("forbidden", `${quote(branch)} is the remote's default branch.`);
      // Without a commit in common, the whole history would be sent.
      const baseId = await fetchDefault(this.#parts, wire, link, syncer);
      await pushGuarded(this.#parts, wire, link, { branch, newId: sha, baseId });
      return { branch, sha };
    });
  }

  #inTurn<Value>(destination: Destination, work: (wire: Wire, link: Link) => Promise<Value>): Promise<Value> {
    return this.#turns.take("remote", () => {
      const link = this.#parts.links.get();
      if (link.url !== destination.url) refuse("unavailable", "The project's remote has just changed. Try again.");
      return work(new Wire(destination), link);
    });
  }
}
