// A push goes: its pack to R2, its objects staged, each ref checked, one `publish`, and the ref log to R2.
import type { Access } from "../../../core/access/access.ts";
import { type Actor, auditOfRoles } from "../../../core/audit.ts";
import { Refusal, refuse } from "../../../core/errors.ts";
import { cut } from "../../../core/json.ts";
import { DEFAULT_BRANCH } from "../../../core/operations/files.ts";
import type { AuditOutbox } from "../../shared/audit-outbox.ts";
import type { Turns } from "../../shared/turns.ts";
import { ByteReader } from "../format/byte-reader.ts";
import { targetOfTag } from "../format/links.ts";
import { HEADER_BYTES } from "../format/pack.ts";
import { PackReader } from "../format/pack-reader.ts";
import { readPacket } from "../format/packet-line.ts";
import { stagePack } from "../indexer.ts";
import { PUSH_MAX_REFS, PUSHED_TREE_MAX_BYTES, SMALL_JOB_MAX_OBJECTS } from "../limits.ts";
import type { ObjectStore, Reading } from "../object-store.ts";
import type { Origin, RefUpdate } from "../origin.ts";
import type { RefLog, StagedPack } from "../ref-log.ts";
import { branchRef, NULL_ID, type Refs } from "../refs.ts";
import type { Chunks } from "../streams.ts";
import { PushRules } from "./push-rules.ts";

export interface Pusher {
  actor: Actor;
  access: Access;
}

export interface PushResult {
  /** What the client asked to use. */
  capabilities: string[];
  /** Why the pack was refused, and with it every ref. */
  packProblem?: string;
  updates: (RefUpdate & { problem?: string })[];
}

export interface Parts {
  objects: ObjectStore;
  refs: Refs;
  origin: Origin;
  log: RefLog;
  audit: AuditOutbox;
  largeJobs: Turns;
}

async function readCommands(reader: ByteReader): Promise<PushResult> {
  const push: PushResult = { capabilities: [], updates: [] };
  const named = new Set<string>();
  for (let packet = await readPacket(reader); packet && "line" in packet; packet = await readPacket(reader)) {
    // A clone may be shallow as long as the repository has what it lacks, and staging checks that.
    if (packet.line.startsWith("shallow ")) continue;
    if (named.size === PUSH_MAX_REFS) refuse("too_large", `One push can change at most ${PUSH_MAX_REFS} refs.`);
    const [, oldId, newId, ref, capabilities] =
      /^([0-9a-f]{40}) ([0-9a-f]{40}) ([^\0\n]{1,1000})(?:\0(.*))?$/.exec(packet.line) ?? [];
    if (!oldId || !newId || !ref)
      refuse("invalid_request", `${JSON.stringify(cut(packet.line, 100))} is no command of a push.`);
    if (named.has(ref)) refuse("invalid_request", `The push names ${ref} twice.`);
    named.add(ref);
    if (capabilities) push.capabilities = capabilities.split(" ");
    push.updates.push({ ref, oldId: oldId === NULL_ID ? null : oldId, newId: newId === NULL_ID ? null : newId });
  }
  return push;
}

interface Taking {
  isForeign?: boolean;
  /** Sees the stored pack as it is checked. */
  watch?: (chunks: Chunks) => Chunks;
}

/** Undefined for a pack with no object, which a push of what the repository has already sends. */
export async function receive(
  { objects, origin, largeJobs }: Parts,
  reader: ByteReader,
  { isForeign = false, watch = (chunks) => chunks }: Taking = {},
): Promise<StagedPack | undefined> {
  const header = await reader.peek(HEADER_BYTES);
  const objectCount = header.length < HEADER_BYTES ? 0 : header.readUInt32BE(HEADER_BYTES - 4);
  if (objectCount === 0) {
    await new PackReader(reader.rest()).entries().next();
    return undefined;
  }
  // Upload first: a crash after this leaves an unused pack, where the other order leaves a ref that cannot be rebuilt.
  const { id, bytes } = await origin.receivePack(reader.rest());
  try {
    const stage = async (): Promise<number> =>
      stagePack(objects, id, watch(bytes ? [bytes] : await origin.streamPack(id)), PUSHED_TREE_MAX_BYTES, isForeign);
    const isSmall = bytes && objectCount <= SMALL_JOB_MAX_OBJECTS;
    return { id, staged: await (isSmall ? stage() : largeJobs.take("stage", stage)) };
  } catch (error) {
    await origin.deletePack(id);
    throw error;
  }
}

export async function problemOf(work: () => unknown): Promise<string | undefined> {
  try {
    await work();
    return undefined;
  } catch (error) {
    if (error instanceof Refusal) return error.message;
    throw error;
  }
}

export async function peeledOf(objects: ObjectStore, id: string, reading: Reading): Promise<string | undefined> {
  let peeledId = id;
  while (objects.about(peeledId, reading.staged)?.type === "tag")
    peeledId = targetOfTag(peeledId, await objects.content(peeledId, reading)).id;
  return peeledId === id ? undefined : peeledId;
}

/** Reads all of a push, and stages its pack. */
export async function readPush(parts: Parts, body: Chunks): Promise<{ push: PushResult; pack?: StagedPack }> {
  const reader = new ByteReader(body);
  // A client that is still sending would get a broken pipe in place of the reason.
  const drain = async (): Promise<void> => {
    for await (const _ of reader.rest());
  };
  const push = await readCommands(reader).catch(async (error) => {
    await drain();
    throw error;
  });
  let pack: StagedPack | undefined;
  push.packProblem = await problemOf(async () => {
    if (push.updates.some(({ newId }) => newId)) pack = await receive(parts, reader);
  });
  await drain();
  return { push, pack };
}

export async function receivePush(parts: Parts, body: Chunks, { actor, access }: Pusher): Promise<PushResult> {
  const { objects, refs, origin, log, audit } = parts;
  const { push, pack } = await readPush(parts, body);
  if (push.packProblem) return push;

  const { updates, capabilities } = push;
  let published: RefUpdate[] = [];
  try {
    const rules = new PushRules(objects, refs, pack?.staged, access, updates);
    for (const update of updates) {
      update.problem = await problemOf(() => rules.check(update));
      if (!update.problem && update.newId) update.peeledId = await peeledOf(objects, update.newId, rules.reading);
    }
    const isAtomic = capabilities.includes("atomic");
    const allowed = isAtomic && updates.some(({ problem }) => problem) ? [] : updates.filter(({ problem }) => !problem);
    const refused = log.publishEach(allowed, pack, isAtomic, actor);
    for (const update of updates) update.problem ??= refused.get(update.ref);
    if (isAtomic && updates.some(({ problem }) => problem))
      for (const update of updates) update.problem ??= "Another ref of this atomic push was refused.";
    published = updates.filter(({ problem }) => !problem);
    const main = published.find(({ ref }) => ref === branchRef(DEFAULT_BRANCH));
    if (main?.newId && rules.changedRoles.length > 0) audit.add(auditOfRoles(actor, rules.changedRoles, main.newId));
  } finally {
    if (pack && published.length === 0) {
      objects.discard(pack.staged);
      await origin.deletePack(pack.id);
    }
  }
  const unconfirmed = await problemOf(() => log.save());
  for (const update of unconfirmed ? updates : [])
    update.problem ??= "It has moved, but storage has not confirmed that. Fetch to see whether it stays.";
  return push;
}
