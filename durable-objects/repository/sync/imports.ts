// An import is one pack and one move of all its refs, so until its last step it has changed nothing.
// It runs in the object by itself. Callers only look at it.
import { auditEntry, auditOfRoles } from "../../../core/audit.ts";
import { refuse } from "../../../core/errors.ts";
import { newId } from "../../../core/ids.ts";
import type { ImportView } from "../../../core/operations/remotes.ts";
import { ByteReader } from "../format/byte-reader.ts";
import { HEADER_BYTES } from "../format/pack.ts";
import { discard } from "../merge/merger.ts";
import type { StagedPack } from "../ref-log.ts";
import { PushRules } from "../remote/push-rules.ts";
import { peeledOf, receive } from "../remote/receive-pack.ts";
import type { Chunks } from "../streams.ts";
import { readBundleHeader } from "./bundle.ts";
import { fetchPack } from "./fetch.ts";
import { type ImportPlan, planImport } from "./import-plan.ts";
import type { Syncer, SyncParts } from "./link.ts";
import { BRANCHES, listRefs, TAGS } from "./listing.ts";
import { storedErrorOf } from "./stored-error.ts";
import { Watchdog } from "./watchdog.ts";
import { type Destination, Wire } from "./wire.ts";

const IMPORT_KEY = "import";
const INTERRUPTED = { code: "unavailable", message: "The server restarted during the import. Ask for it again." };

interface Job {
  view: ImportView;
  plan: ImportPlan;
  importer: Syncer;
  /** Set where the source becomes the remote. */
  link?: { url: string; connection?: string };
}

type Source = (stage: (chunks: Chunks) => Promise<StagedPack | undefined>) => Promise<StagedPack | undefined>;

async function* counted(chunks: Chunks, count: (bytes: number) => void): AsyncGenerator<Uint8Array> {
  for await (const chunk of chunks) {
    count(chunk.length);
    yield chunk;
  }
}

export class Imports {
  readonly #parts: SyncParts;
  readonly #kv: SyncKvStorage;
  #running: { view: ImportView; ended: Promise<void> } | undefined;

  constructor(parts: SyncParts, kv: SyncKvStorage) {
    this.#parts = parts;
    this.#kv = kv;
  }

  async get(waitMs: number): Promise<ImportView> {
    if (this.#running && waitMs > 0) {
      const { promise, resolve } = Promise.withResolvers<void>();
      const timer = setTimeout(resolve, waitMs);
      await Promise.race([promise, this.#running.ended]);
      clearTimeout(timer);
    }
    if (this.#running) return this.#running.view;
    const view = this.#kv.get<ImportView>(IMPORT_KEY) ?? refuse("not_found", "The project has had no import.");
    // To tell of its end is to acknowledge it.
    if (view.status === "completed") await this.#parts.log.save();
    return view.status === "receiving" ? { ...view, status: "failed", error: INTERRUPTED } : view;
  }

  /** Returns once the source has listed its refs. */
  async fromUrl(destination: Destination, link: Job["link"], importer: Syncer): Promise<void> {
    this.#checkIdle(link);
    const wire = new Wire(destination);
    const listing = await listRefs(wire, "git-upload-pack", [BRANCHES, TAGS, "refs/notes/"]);
    const plan = planImport(listing);
    const wantedIds = [...new Set(plan.updates.map(({ newId }) => newId))];
    void this.#start({ plan, importer, link }, destination.url, (stage) =>
      fetchPack(wire, listing, { wantedIds, heldIds: [] }, stage),
    );
  }

  /** Returns once the upload has been read. */
  async fromBundle(body: ReadableStream<Uint8Array>, importer: Syncer): Promise<void> {
    using watchdog = new Watchdog();
    const reader = new ByteReader(watchdog.read(body, "invalid_request", "The upload"));
    this.#checkIdle(undefined);
    const plan = planImport(await readBundleHeader(reader));
    const uploaded = Promise.withResolvers<void>();
    async function* pack(): AsyncGenerator<Uint8Array> {
      yield* reader.rest();
      uploaded.resolve();
    }
    await Promise.race([uploaded.promise, this.#start({ plan, importer }, undefined, (stage) => stage(pack()))]);
  }

  #checkEmpty(link: Job["link"]): void {
    if (!this.#parts.refs.isEmpty())
      refuse("wrong_state", "The project has commits already, and an import overwrites nothing. Use a new project.");
    if (link) this.#parts.links.findTo(link.url);
  }

  #checkIdle(link: Job["link"]): void {
    if (this.#running) refuse("wrong_state", "An import into this project is under way. Wait for its end.");
    this.#checkEmpty(link);
  }

  #start(given: Omit<Job, "view">, url: string | undefined, source: Source): Promise<void> {
    this.#checkIdle(given.link);
    const progress = { receivedBytes: 0, checkedBytes: 0, objects: 0 };
    const view: ImportView = { id: newId("import"), status: "receiving", url, ...progress };
    this.#kv.put(IMPORT_KEY, view);
    const ended = this.#run({ ...given, view }, source)
      .catch((error) => this.#kv.put(IMPORT_KEY, { ...view, status: "failed", error: storedErrorOf(error) }))
      .finally(() => {
        this.#running = undefined;
      });
    this.#running = { view, ended };
    return ended;
  }

  async #run(job: Job, source: Source): Promise<void> {
    const pack = await source((chunks) => this.#stage(job.view, chunks));
    try {
      await this.#publish(job, pack);
    } catch (error) {
      await discard(this.#parts, pack);
      throw error;
    }
    // The log's alarm tries again, and so does whoever looks.
    await this.#parts.log.save().catch(() => {});
  }

  async #stage(view: ImportView, chunks: Chunks): Promise<StagedPack | undefined> {
    const reader = new ByteReader(
      counted(chunks, (bytes) => {
        view.receivedBytes += bytes;
      }),
    );
    const header = await reader.peek(HEADER_BYTES);
    if (header.length >= HEADER_BYTES) view.objects = header.readUInt32BE(HEADER_BYTES - 4);
    const watch = (stored: Chunks): Chunks =>
      counted(stored, (bytes) => {
        view.status = "checking";
        view.checkedBytes += bytes;
      });
    return receive(this.#parts, reader, { isForeign: true, watch });
  }

  async #publish({ view, plan, importer, link }: Job, pack: StagedPack | undefined): Promise<void> {
    const { objects, refs, log, links, audit } = this.#parts;
    const { updates, result, defaultBranch } = plan;
    const { actor, access, caller } = importer;
    this.#checkEmpty(link);
    const rules = new PushRules(objects, refs, pack?.staged, access, updates);
    rules.mayHoldStore = true;
    for (const update of updates) {
      await rules.check(update);
      update.peeledId = await peeledOf(objects, update.newId, rules.reading);
    }

    // Nothing from here on waits, so it is all stored as one.
    this.#checkEmpty(link);
    for (const reason of log.publishEach(updates, pack, true, actor).values()) refuse("invalid_request", reason);
    log.record(IMPORT_KEY, { ...view, status: "completed", result });
    audit.add(auditEntry(actor, "repository.imported", result.sha, { url: view.url, refs: updates.length }));
    if (rules.changedRoles.length > 0) audit.add(auditOfRoles(actor, rules.changedRoles, result.sha));
    if (!link) return;
    links.put({ ...link, origin: "imported", defaultBranch, caller }, { remoteId: result.sha });
    audit.add(auditEntry(actor, "remote.linked", link.url, { connection: link.connection, origin: "imported" }));
  }
}
