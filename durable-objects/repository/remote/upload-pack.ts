// Answers one request of a fetch. Over HTTP each request stands alone: it repeats the wants, and the haves that matched.
import { messageOf, refuse } from "../../../core/errors.ts";
import { sha256Hex } from "../../../core/ids.ts";
import type { Turns } from "../../shared/turns.ts";
import { DELIMITER, FLUSH, inBand, packetLine } from "../format/packet-line.ts";
import { Graph } from "../graph.ts";
import { SMALL_JOB_MAX_COMMITS } from "../limits.ts";
import type { ObjectStore } from "../object-store.ts";
import type { Ref } from "../refs.ts";
import { byteStream, startingWith } from "../streams.ts";
import { listingOf } from "./advertisement.ts";
import type { CloneCache } from "./clone-cache.ts";
import type { FetchRequest } from "./fetch-request.ts";
import { type PackPlan, packOf, planOf } from "./pack-stream.ts";
import { Selection } from "./selection.ts";
import { type Boundary, boundaryOf, isDeepening } from "./shallow.ts";

/** A commit is compared with this many of its parents or, if it comes without them, of the client's commits. */
const COMPARED_MAX_COUNT = 2;

const linesOf = (lines: string[]): string => lines.map(packetLine).join("");

const streamOfText = (text: string): ReadableStream<Uint8Array> => byteStream([Buffer.from(text)]);

async function* inDataBand(pack: AsyncIterable<Uint8Array>): AsyncGenerator<Uint8Array> {
  for await (const chunk of pack) yield* inBand("data", chunk);
  yield Buffer.from(FLUSH);
}

export class UploadPack {
  readonly #objects: ObjectStore;
  readonly #graph: Graph;
  readonly #cache: CloneCache;
  readonly #largeJobs: Turns;
  readonly #refs: Ref[];
  readonly #request: FetchRequest;
  readonly #common: string[];
  #wanted: string[] = [];
  #boundary: Boundary = { ends: new Set(), unshallowed: [] };

  constructor(objects: ObjectStore, cache: CloneCache, largeJobs: Turns, refs: Ref[], request: FetchRequest) {
    this.#largeJobs = largeJobs;
    this.#objects = objects;
    this.#graph = new Graph(objects);
    this.#cache = cache;
    this.#refs = refs;
    this.#common = this.#commitsAmong(request.haves);
    this.#request = { ...request, shallows: new Set(this.#commitsAmong(request.shallows)) };
  }

  async answer(version: 0 | 2): Promise<ReadableStream<Uint8Array>> {
    const { command, wants, excludedRefs } = this.#request;
    if (version === 2 && command === "ls-refs") return streamOfText(listingOf(this.#refs, this.#request));
    if (wants.size === 0 && (version === 0 || command === "")) return streamOfText("");
    if (version === 2 && command !== "fetch")
      refuse("invalid_request", "This server knows the commands ls-refs and fetch.");
    await this.#admitWants();
    const excluded = excludedRefs.map((name) => this.#commitOfRef(name));
    this.#boundary = await boundaryOf(this.#graph, this.#request, this.#wanted, excluded, () => this.#tips());
    const { text, isComplete } = version === 2 ? await this.#negotiateVersion2() : await this.#negotiateVersion0();
    if (!isComplete) return streamOfText(text);
    const hasBands = version === 2 || this.#request.flags.has("side-band-64k");
    const key = this.#keyOfClone(hasBands);
    const cached = key && (await this.#cache.open(key));
    return cached ? startingWith(Buffer.from(text), cached) : byteStream(this.#withPack(text, hasBands, key));
  }

  #commitsAmong(ids: Iterable<string>): string[] {
    return [...ids].filter((id) => this.#objects.about(id)?.type === "commit");
  }

  #tips(): string[] {
    return this.#commitsAmong(new Set(this.#refs.map(({ id, peeledId }) => peeledId ?? id)));
  }

  #commitOfRef(given: string): string {
    const ref = this.#refs.find(({ name }) => [given, `refs/tags/${given}`, `refs/heads/${given}`].includes(name));
    return (
      (ref && this.#commitsAmong([ref.peeledId ?? ref.id])[0]) ??
      refuse("not_found", `There is no branch or tag "${given}".`)
    );
  }

  /** A ref may have moved on since the client heard of it. What no ref reaches, such as a deleted branch, is not given. */
  async #admitWants(): Promise<void> {
    const peeled = new Map(this.#refs.map(({ id, peeledId }) => [id, peeledId ?? id]));
    const targets = new Set(peeled.values());
    const { wants } = this.#request;
    const others = [...wants].filter((id) => !peeled.has(id) && !targets.has(id));
    const areCommits = this.#commitsAmong(others).length === others.length;
    if (others.length > 0 && !(areCommits && (await this.#graph.reaches(this.#tips(), others))))
      refuse("not_found", `No branch or tag leads to ${others.length === 1 ? others[0] : "all that was asked for"}.`);
    this.#wanted = this.#commitsAmong(new Set([...wants].map((id) => peeled.get(id) ?? id)));
  }

  #shallowLines(): string {
    const { ends, unshallowed } = this.#boundary;
    const fresh = [...ends].filter((id) => !this.#request.shallows.has(id));
    return linesOf([...fresh.map((id) => `shallow ${id}`), ...unshallowed.map((id) => `unshallow ${id}`)]);
  }

  #missingCommits(): ReturnType<Graph["between"]> {
    const { ends, unshallowed } = this.#boundary;
    const from = [...this.#wanted, ...unshallowed.flatMap((id) => this.#graph.commit(id).parentIds)];
    return this.#graph.between({ from, without: this.#common, withoutOnly: this.#request.shallows, ends });
  }

  /** More haves could only help if some wanted history goes back to its root without meeting one. */
  async #isReady(): Promise<boolean> {
    if (this.#common.length === 0) return false;
    for await (const { parentIds } of this.#missingCommits()) if (parentIds.length === 0) return false;
    return true;
  }

  async #negotiateVersion2(): Promise<{ text: string; isComplete: boolean }> {
    const { flags, haves, shallows } = this.#request;
    let text = "";
    if (!flags.has("done") && haves.size > 0) {
      const acknowledgments = this.#common.map((id) => `ACK ${id}`);
      text = linesOf(["acknowledgments", ...(acknowledgments.length > 0 ? acknowledgments : ["NAK"])]);
      if (!(await this.#isReady())) return { text: text + FLUSH, isComplete: false };
      text += packetLine("ready") + DELIMITER;
    }
    if (isDeepening(this.#request) || shallows.size > 0)
      text += packetLine("shallow-info") + this.#shallowLines() + DELIMITER;
    return { text: text + packetLine("packfile"), isComplete: true };
  }

  async #negotiateVersion0(): Promise<{ text: string; isComplete: boolean }> {
    const { flags, isNegotiating } = this.#request;
    const start = isDeepening(this.#request) ? this.#shallowLines() + FLUSH : "";
    if (!isNegotiating) return { text: start, isComplete: false };
    const last = this.#common.at(-1);
    const isDone = flags.has("done");
    if (!last || !flags.has("multi_ack_detailed"))
      return { text: start + packetLine(last ? `ACK ${last}` : "NAK"), isComplete: isDone };
    const lines = this.#common.map((id) => `ACK ${id} common`);
    const isReady = !isDone && (await this.#isReady());
    if (isReady) lines.push(`ACK ${last} ready`);
    if (!isDone) lines.push("NAK");
    const isComplete = isDone || (isReady && flags.has("no-done"));
    if (isComplete) lines.push(`ACK ${last}`);
    return { text: start + linesOf(lines), isComplete };
  }

  #includedTags(): Ref[] {
    return this.#request.flags.has("include-tag") ? this.#refs.filter(({ peeledId }) => peeledId) : [];
  }

  #keyOfClone(hasBands: boolean): string | undefined {
    const { wants, shallows } = this.#request;
    if (this.#common.length > 0 || shallows.size > 0) return undefined;
    const tagIds = this.#includedTags().map(({ id }) => id);
    return sha256Hex(JSON.stringify([[...wants].sort(), tagIds, [...this.#boundary.ends].sort(), hasBands]));
  }

  async *#withPack(text: string, hasBands: boolean, key: string | undefined): AsyncGenerator<Uint8Array> {
    yield Buffer.from(text);
    try {
      const plan = await this.#plan(this.#includedTags());
      const pack = hasBands ? inDataBand(packOf(this.#objects, plan)) : packOf(this.#objects, plan);
      // Most shallow clones are a build's, of a commit that nobody asks for again.
      const isKept = key && (this.#boundary.ends.size === 0 || this.#cache.isRepeat(key));
      yield* isKept ? this.#cache.keeping(key, plan.positions.length, pack) : pack;
    } catch (error) {
      if (!hasBands) throw error;
      console.error(`A fetch failed: ${messageOf(error)}`);
      yield* inBand("error", Buffer.from("The server could not read the repository. Try again.\n"));
    }
  }

  async #plan(tags: Ref[]): Promise<PackPlan> {
    const planFor = async (commitIds: string[]): Promise<PackPlan> =>
      planOf(this.#objects, await this.#select(commitIds, tags), this.#request.flags.has("thin-pack"));
    const few = this.#common.length > 0 ? await this.#missingIds(SMALL_JOB_MAX_COMMITS + 1) : undefined;
    if (few && few.length <= SMALL_JOB_MAX_COMMITS) return planFor(few);
    return this.#largeJobs.take("select", async () => planFor(await this.#missingIds(Infinity)));
  }

  async #missingIds(maxCount: number): Promise<string[]> {
    const ids: string[] = [];
    for await (const { id } of this.#missingCommits()) if (ids.push(id) === maxCount) break;
    return ids;
  }

  async #select(commitIds: string[], tags: Ref[]): Promise<Selection> {
    const selection = new Selection(this.#objects);
    const standIns = this.#common.slice(0, COMPARED_MAX_COUNT);
    for (const id of commitIds.reverse()) {
      const { treeId, parentIds } = this.#graph.commit(id);
      const known =
        this.#boundary.ends.has(id) || parentIds.length === 0 ? standIns : parentIds.slice(0, COMPARED_MAX_COUNT);
      selection.ids.add(id);
      await selection.addTree(
        treeId,
        known.map((knownId) => this.#graph.commit(knownId).treeId),
      );
    }
    for (const id of this.#request.wants) await selection.addUpToCommit(id);
    for (const { id, peeledId } of tags) if (peeledId && selection.ids.has(peeledId)) await selection.addUpToCommit(id);
    return selection;
  }
}
