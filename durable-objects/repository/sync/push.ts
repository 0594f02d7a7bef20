// The one way out to a remote. It moves one branch, only forward, and only from where the remote said that it was.
import { Refusal, refuse } from "../../../core/errors.ts";
import { KIB } from "../../../core/limits.ts";
import { WORK_PREFIX } from "../../../core/operations/remotes.ts";
import { FLUSH, packetLine } from "../format/packet-line.ts";
import { Graph } from "../graph.ts";
import { checkBranch, quote } from "../names.ts";
import type { ObjectStore } from "../object-store.ts";
import { branchRef, NULL_ID } from "../refs.ts";
import { type PackPlan, packOf, planOf } from "../remote/pack-stream.ts";
import { Selection } from "../remote/selection.ts";
import { dataOf } from "./fetch.ts";
import type { Link, SyncParts } from "./link.ts";
import { BRANCHES, listRefs } from "./listing.ts";
import type { Frames, Wire } from "./wire.ts";

const SERVICE = "git-receive-pack";
const REPORT_MAX_CHARACTERS = 64 * KIB;

export interface Outgoing {
  /** On the remote. */
  branch: string;
  newId: string;
  /** A commit that the remote had a moment ago, in case its branch has moved on since. */
  baseId: string | null;
}

/** The guard. A refusal for what the branch holds now is `ref_moved`. */
async function checkPush(
  parts: SyncParts,
  link: Link,
  { branch, newId }: Outgoing,
  oldId: string | null,
): Promise<void> {
  const { objects, links } = parts;
  const isDefault = branch === link.defaultBranch;
  if (isDefault ? link.origin !== "created" : !branch.startsWith(WORK_PREFIX))
    refuse(
      "forbidden",
      `Foldwork does not write to ${quote(branch)} there, only to ${WORK_PREFIX} branches of its own.`,
    );
  if (!oldId || oldId === newId) return;
  if (!isDefault && !links.sentTo(link, branch).includes(oldId))
    refuse(
      "ref_moved",
      `The remote's ${quote(branch)} was made or changed by someone else, so it stays as it is. Choose another name.`,
      { head: oldId },
    );
  if (!objects.commit(oldId) || !(await new Graph(objects).reaches([newId], [oldId])))
    refuse(
      "ref_moved",
      `The remote's ${quote(branch)} holds commits that ${newId} lacks, and a push never forces. Choose another name.`,
      { head: oldId },
    );
}

async function planFor(objects: ObjectStore, newId: string, remoteIds: string[], isThin: boolean): Promise<PackPlan> {
  const graph = new Graph(objects);
  const ids: string[] = [];
  for await (const { id } of graph.between({ from: [newId], without: remoteIds.filter((id) => objects.commit(id)) }))
    ids.push(id);
  const selection = new Selection(objects);
  for (const id of ids.reverse()) {
    const { treeId, parentIds } = graph.commit(id);
    selection.ids.add(id);
    await selection.addTree(
      treeId,
      parentIds.slice(0, 2).map((parentId) => graph.commit(parentId).treeId),
    );
  }
  return planOf(objects, selection, isThin);
}

/** The report is a few packet lines, in the data band where there are bands. Hooks give their reasons beside it. */
async function checkReport(wire: Wire, frames: Frames, hasBands: boolean, ref: string): Promise<void> {
  let said = "";
  let report = "";
  const hear = (text: string): void => {
    if (said.length < REPORT_MAX_CHARACTERS) said += text;
  };
  for await (const piece of hasBands ? dataOf(wire, frames, hear) : frames) {
    report += Buffer.from(piece as Uint8Array).toString();
    if (report.length > REPORT_MAX_CHARACTERS) break;
  }
  if (report.includes("unpack ok") && report.includes(`ok ${ref}`)) return;
  const reason = /unpack (?!ok)(.+)/.exec(report)?.[1] ?? /ng refs\/[^ ]+ (.+)/.exec(report)?.[1];
  if (!reason) refuse("upstream_failed", `${wire.host} did not say whether it took the push. Try again.`);
  refuse("upstream_refused", `${wire.host} refused the push: ${wire.quote(`${reason}. ${said}`)}`);
}

async function send(parts: SyncParts, wire: Wire, link: Link, outgoing: Outgoing): Promise<void> {
  const { objects, links, log, largeJobs } = parts;
  const { branch, newId, baseId } = outgoing;
  checkBranch(branch);
  const ref = branchRef(branch);
  const { refs, capabilities } = await listRefs(wire, SERVICE, [BRANCHES]);
  const oldId = refs.get(ref) ?? null;
  await checkPush(parts, link, outgoing, oldId);
  if (oldId === newId) return;

  const remoteIds = [...refs.values(), ...(baseId ? [baseId] : [])];
  const plan = await largeJobs.take("select", () =>
    planFor(objects, newId, remoteIds, !capabilities.includes("no-thin")),
  );
  // Noted first, or a branch whose reply was lost would look like someone else's.
  if (branch !== link.defaultBranch) links.noteSent(link, branch, oldId ? [oldId, newId] : [newId]);
  // The remote must never hold a commit, or a branch of ours, that could still be lost here.
  await log.save();
  links.expect(link);
  const hasBands = capabilities.includes("side-band-64k");
  async function* request(): AsyncGenerator<Uint8Array> {
    const command = `${oldId ?? NULL_ID} ${newId} ${ref}\0report-status${hasBands ? " side-band-64k" : ""}`;
    yield Buffer.from(packetLine(command) + FLUSH);
    yield* packOf(objects, plan);
  }
  try {
    await wire.post({ service: SERVICE, version: 0 }, request(), (frames) => checkReport(wire, frames, hasBands, ref));
  } catch (error) {
    if (!(error instanceof Refusal) || error.code !== "upstream_refused" || error.details) throw error;
    // Hosts word a failed compare-and-set in many ways.
    const head = (await listRefs(wire, SERVICE, [ref])).refs.get(ref) ?? null;
    if (head === oldId) throw error;
    if (head !== newId) refuse("ref_moved", `The remote's ${quote(branch)} moved during the push.`, { head });
  }
}

/** Safe to repeat after a lost reply. */
export async function pushGuarded(parts: SyncParts, wire: Wire, link: Link, outgoing: Outgoing): Promise<void> {
  const { links, log } = parts;
  const { branch, newId } = outgoing;
  await send(parts, wire, link, outgoing);
  // From now on, a branch that is back at its earlier commit was set back by someone.
  if (links.sentTo(link, branch).includes(newId)) links.noteSent(link, branch, [newId]);
  await log.save();
}
