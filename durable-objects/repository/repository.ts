// A project's git repository. R2 is the origin; this object serves it, and can be rebuilt from it.
// A commit goes: its pack to R2, `publish` in SQLite (now visible), its ref-log entry to R2 (now acknowledged).

import { DurableObject } from "cloudflare:workers";
import type { RoleFile } from "../../core/access/role.ts";
import type { AgentFile } from "../../core/agents/definition.ts";
import type { SessionWorkspace } from "../../core/agents/workspace.ts";
import { type AlertEvent, raiseAlerts } from "../../core/alerts.ts";
import { type Actor, auditOfRoles } from "../../core/audit.ts";
import { type Answer, answer, Refusal, refuse } from "../../core/errors.ts";
import type { Page } from "../../core/operations/contract.ts";
import type { DraftPublished, DraftStatus } from "../../core/operations/drafts.ts";
import { DEFAULT_BRANCH, type FileChange, type FileEntry } from "../../core/operations/files.ts";
import type {
  CommitView,
  Comparison,
  FileDifference,
  Found,
  LineMatch,
  RefView,
  TreeItem,
} from "../../core/operations/history.ts";
import type { MergeOutcome } from "../../core/operations/merges.ts";
import type { ImportView, RemoteView } from "../../core/operations/remotes.ts";
import { Placement, projectOfObject } from "../../core/placement.ts";
import type { Env } from "../env.ts";
import { AuditOutbox } from "../shared/audit-outbox.ts";
import { migrate } from "../shared/migrate.ts";
import { operationsOf } from "../shared/operations.ts";
import { Turns } from "../shared/turns.ts";
import { type AgentSources, readAgentFiles, readAgentSources } from "./agents.ts";
import { Announcements } from "./announcements.ts";
import { type Changes, checkMessage, parseChanges } from "./changes.ts";
import { landCommit } from "./commits.ts";
import { listProgram, type ProgramFile, type ProgramQuery } from "./documents.ts";
import { Draft, type Drafter, type DraftSave, type DraftUpdate } from "./draft.ts";
import { archiveFiles, findFile, listFiles, parseCursor } from "./files.ts";
import type { Author } from "./format/commit.ts";
import type { Paged } from "./history/cursors.ts";
import { compareRefs, listDifferences } from "./history/diff.ts";
import { listCommits } from "./history/log.ts";
import { searchFiles } from "./history/search.ts";
import { findItem, listFolder } from "./history/tree.ts";
import { type BranchMerge, createBranch, deleteBranch, mergeBranch } from "./merge/branches.ts";
import { untilNotOvertaken } from "./merge/landing.ts";
import type { GitSandbox } from "./merge/native.ts";
import { checkBranch } from "./names.ts";
import { ObjectStore, type StoredCommit } from "./object-store.ts";
import { Origin } from "./origin.ts";
import { RefLog } from "./ref-log.ts";
import { branchRef, draftRef, Refs } from "./refs.ts";
import { advertisementOf, type Service } from "./remote/advertisement.ts";
import { CloneCache } from "./remote/clone-cache.ts";
import { parseFetchRequest } from "./remote/fetch-request.ts";
import { type Parts, type Pusher, type PushResult, receivePush } from "./remote/receive-pack.ts";
import { UploadPack } from "./remote/upload-pack.ts";
import { readRoleFiles } from "./roles.ts";
import { SCHEMA } from "./schema.ts";
import { SessionBranch } from "./session-branch.ts";
import { byteStream, inLargeChunks } from "./streams.ts";
import type { Syncer } from "./sync/link.ts";
import { type LinkRequest, Remote, type SyncReply } from "./sync/remote.ts";
import type { Destination } from "./sync/wire.ts";
import { newOnMain, View, type Viewed } from "./view.ts";

export interface CommitRequest {
  message: string;
  files: Record<string, FileChange>;
  branch: string;
  /** null expects that the branch does not exist. */
  expectedHead?: string | null;
  author: Author;
  actor: Actor;
  /** For the audit log: the role files that it changes on main. */
  changedRoles?: string[];
}

export interface FileContent {
  size: number;
  bytes: ReadableStream<Uint8Array>;
}

export interface FilePage extends Page<FileEntry> {
  commitSha: string | null;
}

export class Repository extends DurableObject<Env> {
  readonly #origin: Origin;
  readonly #objects: ObjectStore;
  readonly #refs: Refs;
  readonly #log: RefLog;
  readonly #clones: CloneCache;
  readonly #audit: AuditOutbox;
  readonly #parts: Parts;
  readonly #viewed: Viewed;
  readonly #sandbox: GitSandbox;
  readonly #remote: Remote;
  /** Racing commits to a branch take turns, where building on the same head would waste all packs but one. */
  readonly #turns = new Turns();
  /** For work whose memory grows with the repository. None of it waits for a client. */
  readonly #largeJobs = new Turns();

  constructor(ctx: DurableObjectState, env: Env) {
    super(ctx, env);
    migrate(ctx.storage, SCHEMA);
    const placement = new Placement(env, projectOfObject(ctx.id));
    this.#origin = new Origin(placement.bucket(), (name) => placement.key("git", name));
    this.#objects = new ObjectStore(ctx.storage.sql, this.#origin);
    this.#refs = new Refs(ctx.storage.sql);
    const announcements = new Announcements(ctx.storage.kv, async (moves, blocked) => {
      await this.#remote.schedule.arm();
      return operationsOf(ctx).refsMoved(placement.projectId, moves, blocked);
    });
    this.#log = new RefLog(ctx, this.#origin, this.#objects, this.#refs, announcements);
    this.#clones = new CloneCache(ctx.storage.kv, this.#origin);
    this.#audit = new AuditOutbox(ctx.storage.kv, placement.projectId, () => placement.database());
    this.#parts = {
      objects: this.#objects,
      refs: this.#refs,
      origin: this.#origin,
      log: this.#log,
      audit: this.#audit,
      largeJobs: this.#largeJobs,
    };
    const deployedIds = (): Promise<string[]> => placement.project().deployedCommits();
    this.#viewed = { objects: this.#objects, refs: this.#refs, deployedIds, onMain: newOnMain() };
    this.#sandbox = () => placement.sandbox("git");
    const raise = (event: AlertEvent): Promise<void> => raiseAlerts(placement, [event]);
    this.#remote = new Remote({ ...this.#parts, sandbox: this.#sandbox, raise }, ctx.storage, (caller) =>
      operationsOf(ctx).syncIsDue(placement.projectId, caller),
    );
  }

  commit(request: CommitRequest): Promise<Answer<{ sha: string }>> {
    return this.#answer(async () => {
      checkBranch(request.branch);
      checkMessage(request.message);
      const changes = parseChanges(request.files);
      const attempt = (): Promise<string> => this.#land(request, changes);
      const sha = await this.#turns.take(request.branch, () =>
        request.expectedHead === undefined ? untilNotOvertaken(attempt) : attempt(),
      );
      // Also with nothing changed: this may be the retry of a commit whose entry never reached R2.
      await this.#log.save().catch((error: unknown) => {
        if (!(error instanceof Refusal)) throw error;
        const message = `Commit ${sha} is on the branch, but storage has not confirmed it. Send the commit again, with no expectedHead or with that one.`;
        refuse("unavailable", message, { head: sha });
      });
      return { sha };
    });
  }

  merge(request: BranchMerge, pusher: Pusher): Promise<Answer<MergeOutcome>> {
    return this.#change(request.into, async () =>
      mergeBranch(this.#parts, this.#sandbox, pusher, await this.#idAt(request.from), request),
    );
  }

  createBranch({ name, from }: { name: string; from: string }, pusher: Pusher): Promise<Answer<{ sha: string }>> {
    return this.#change(name, async () => createBranch(this.#parts, pusher, name, await this.#idAt(from)));
  }

  deleteBranch(request: { name: string; expectedHead?: string }, pusher: Pusher): Promise<Answer<{ sha: string }>> {
    return this.#change(request.name, () => deleteBranch(this.#parts, pusher, request));
  }

  /** The commit that a member's or a token's draft is at. Only a read with that `draftOwner` finds it. */
  draftCommit(draftOwner: string): Promise<Answer<string | null>> {
    return this.#answer(() => this.#refs.target(draftRef(draftOwner)));
  }

  draftStatus(drafter: Drafter): Promise<Answer<DraftStatus>> {
    return this.#answer(() => new Draft(this.#parts, this.#sandbox, drafter).status());
  }

  saveDraft(request: DraftSave, drafter: Drafter): Promise<Answer<{ sha: string }>> {
    return this.#changeDraft(drafter, (draft) => draft.save(request));
  }

  publishDraft(request: { message: string; expectedHead?: string }, drafter: Drafter): Promise<Answer<DraftPublished>> {
    return this.#changeDraft(drafter, (draft) => this.#turns.take(DEFAULT_BRANCH, () => draft.publish(request)));
  }

  updateDraft(request: DraftUpdate, drafter: Drafter): Promise<Answer<{ sha: string }>> {
    return this.#changeDraft(drafter, (draft) => draft.update(request));
  }

  discardDraft(request: { expectedHead?: string }, drafter: Drafter): Promise<Answer<{ sha: string | null }>> {
    return this.#changeDraft(drafter, (draft) => draft.discard(request));
  }

  resolve(ref: string): Promise<Answer<string>> {
    return this.#answer(() => this.#idAt(ref));
  }

  read({ ref, path }: { ref: string; path: string }, draftOwner?: string): Promise<Answer<FileContent>> {
    return this.#answer(async () => {
      const view = this.#view(draftOwner);
      const { size, chunks } = await view.objects.open(await findFile(view.objects, await view.commitAt(ref), path));
      return { size, bytes: byteStream(chunks) };
    });
  }

  list({ ref, limit, cursor }: Paged, draftOwner?: string): Promise<Answer<FilePage>> {
    return this.#answer(async () => {
      const view = this.#view(draftOwner);
      const { commitId, after } = cursor ? parseCursor(cursor) : { commitId: ref, after: "" };
      if (view.isUnborn(commitId)) return { items: [], nextCursor: null, commitSha: null };
      const commit = await view.commitAt(commitId);
      return { ...(await listFiles(view.objects, commit, after, limit)), commitSha: commit.id };
    });
  }

  refs({ limit, cursor = "" }: Omit<Paged, "ref">): Promise<Answer<Page<RefView>>> {
    return this.#answer(() => this.#refs.page(limit, cursor));
  }

  log(request: Paged & { path: string }, draftOwner?: string): Promise<Answer<Page<CommitView>>> {
    return this.#answer(() => listCommits(this.#view(draftOwner), request));
  }

  tree(request: Paged & { path: string }, draftOwner?: string): Promise<Answer<Page<TreeItem>>> {
    return this.#answer(() => listFolder(this.#view(draftOwner), request));
  }

  find(request: { ref: string; path: string }, draftOwner?: string): Promise<Answer<Found>> {
    return this.#answer(() => findItem(this.#view(draftOwner), request));
  }

  compare(request: { ref: string; into: string }, draftOwner?: string): Promise<Answer<Comparison>> {
    return this.#answer(() => compareRefs(this.#view(draftOwner), request));
  }

  diff(request: Paged & { from?: string; path?: string }, draftOwner?: string): Promise<Answer<Page<FileDifference>>> {
    return this.#answer(() => listDifferences(this.#view(draftOwner), request));
  }

  search(request: Paged & { query: string }, draftOwner?: string): Promise<Answer<Page<LineMatch>>> {
    return this.#answer(() => searchFiles(this.#view(draftOwner), request));
  }

  archive(commitSha: string, draftOwner?: string): Promise<Answer<ReadableStream<Uint8Array>>> {
    const view = this.#view(draftOwner);
    return this.#answer(async () => archiveFiles(view.objects, await view.commitAt(commitSha)));
  }

  /** As they stand on main. */
  roles(): Promise<Answer<RoleFile[]>> {
    return this.#answer(() => {
      const main = this.#main();
      return main ? readRoleFiles(this.#objects, main) : [];
    });
  }

  agents(): Promise<Answer<AgentFile[]>> {
    return this.#answer(() => readAgentFiles(this.#objects, this.#main()));
  }

  agent(slug: string, knownSha?: string | null): Promise<Answer<AgentSources | undefined>> {
    return this.#answer(() => readAgentSources(this.#objects, this.#main(), slug, knownSha));
  }

  /** The files of main that are documents. */
  documents(query: ProgramQuery): Promise<Answer<{ commitSha: string | null; files: ProgramFile[] }>> {
    return this.#answer(async () => {
      const main = this.#main();
      return { commitSha: main?.id ?? null, files: main ? await listProgram(this.#objects, main, query) : [] };
    });
  }

  advertise(service: Service): Promise<Answer<string>> {
    return this.#answer(() => advertisementOf(service, this.#refs.all()));
  }

  uploadPack(body: Uint8Array, version: 0 | 2): Promise<Answer<ReadableStream<Uint8Array>>> {
    return this.#answer(async () => {
      const request = await parseFetchRequest(body);
      const upload = new UploadPack(this.#objects, this.#clones, this.#largeJobs, this.#refs.all(), request);
      return upload.answer(version);
    });
  }

  receivePack(body: ReadableStream<Uint8Array>, pusher: Pusher): Promise<Answer<PushResult>> {
    return this.#answer(() => receivePush(this.#parts, inLargeChunks(body), pusher));
  }

  /** For `callBranch`. */
  session(workspace: SessionWorkspace, name: keyof SessionBranch, ...given: unknown[]): Promise<Answer<unknown>> {
    const surroundings = { parts: this.#parts, viewed: this.#viewed, clones: this.#clones, sandbox: this.#sandbox };
    const branch = new SessionBranch({ ...surroundings, turns: this.#turns }, workspace);
    return this.#answer(() => Reflect.apply(branch[name], branch, given));
  }

  remote(): Promise<Answer<RemoteView>> {
    return this.#answer(() => this.#remote.view());
  }

  link(destination: Destination, request: LinkRequest, linker: Syncer): Promise<Answer<RemoteView>> {
    return this.#answer(() => this.#remote.link(destination, request, linker));
  }

  unlink(actor: Actor): Promise<Answer<{ url: string }>> {
    return this.#change("the link", async () => this.#remote.unlink(actor));
  }

  sync(destination: Destination, syncer: Syncer): Promise<Answer<SyncReply>> {
    return this.#answer(() => this.#remote.sync(destination, syncer));
  }

  noteDeploy(sha: string, deploy: string): Promise<Answer<void>> {
    return this.#answer(() => this.#remote.noteDeploy(sha, deploy));
  }

  pushBranch(
    destination: Destination,
    request: { sha: string; name: string },
    syncer: Syncer,
  ): Promise<Answer<{ branch: string; sha: string }>> {
    return this.#answer(() => this.#remote.pushBranch(destination, request, syncer));
  }

  importUrl(
    destination: Destination,
    link: { url: string; connection?: string } | undefined,
    importer: Syncer,
  ): Promise<Answer<void>> {
    return this.#answer(() => this.#remote.imports.fromUrl(destination, link, importer));
  }

  importBundle(body: ReadableStream<Uint8Array>, importer: Syncer): Promise<Answer<void>> {
    return this.#answer(() => this.#remote.imports.fromBundle(body, importer));
  }

  latestImport(waitMs: number): Promise<Answer<ImportView>> {
    return this.#answer(() => this.#remote.imports.get(waitMs));
  }

  flushAudit(): Promise<Answer<void>> {
    return answer(() => this.#audit.flush());
  }

  override async alarm(): Promise<void> {
    await this.#log.retry();
    await this.#remote.schedule.onAlarm();
  }

  #answer<Value>(work: () => Value | Promise<Value>): Promise<Answer<Value>> {
    return answer(() => this.#log.restore().then(work));
  }

  /** Also with nothing changed, or a refusal: this may be the retry of a change whose entry never reached R2. */
  #change<Value>(turn: string, work: () => Promise<Value>): Promise<Answer<Value>> {
    return this.#answer(() => this.#turns.take(turn, work).finally(() => this.#log.save()));
  }

  async #land(
    { branch, expectedHead, author, message, actor, changedRoles }: CommitRequest,
    changes: Changes,
  ): Promise<string> {
    const ref = branchRef(branch);
    const oldId = expectedHead === undefined ? this.#refs.target(ref) : (expectedHead?.toLowerCase() ?? null);
    this.#refs.expect(ref, oldId);
    const parentId = oldId ?? this.#refs.target(branchRef(DEFAULT_BRANCH)) ?? undefined;
    const id = await landCommit(this.#parts, { ref, oldId }, { parentId, changes, author, message }, actor);
    if (changedRoles && id !== oldId) this.#audit.add(auditOfRoles(actor, changedRoles, id));
    return id;
  }

  #view(draftOwner?: string): View {
    return new View(this.#viewed, draftOwner);
  }

  async #idAt(ref: string): Promise<string> {
    return (await this.#view().commitAt(ref)).id;
  }

  #changeDraft<Value>(drafter: Drafter, work: (draft: Draft) => Promise<Value>): Promise<Answer<Value>> {
    return this.#change(draftRef(drafter.actor.id), () => work(new Draft(this.#parts, this.#sandbox, drafter)));
  }

  #main(): StoredCommit | undefined {
    const id = this.#refs.target(branchRef(DEFAULT_BRANCH));
    return id ? this.#objects.linked(id) : undefined;
  }
}
