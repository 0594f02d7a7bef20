// A quota is a limit that several shards share. A ledger knows the most that each may be using, and grants only what
// is left, so the limit holds whichever message is lost. A shard states all that it holds each time, never a change.

/** With room to spare, a shard gets this much more than it needs, or twice its need, and so seldom has to ask. */
const SPARE_BLOCK_COUNT = 64;

/** No shard gets more of what is free as its spare. */
const SPARE_MAX_SHARE = 1 / 4;

export interface Statement {
  /** The most that the shard will use until it has the answer. */
  keeps: number;
  /** What it uses, and what it could use at once. */
  needs: number;
  wantsSpare: boolean;
}

export interface Account {
  shard: string;
  /** The most that it may be using. Above `granted` until it has wound down. */
  held: number;
  granted: number;
  needs: number;
  /** Its place in the order in which shards began to wait, or to hold. */
  turn: number;
}

export interface Allotted {
  account: Account;
  /** Shards that should state their needs again: to give some up, or to get more. */
  toNotify: string[];
}

export const hasSpare = ({ held, needs }: Account): boolean => held > needs;

const sum = (numbers: number[]): number => numbers.reduce((total, number) => total + number, 0);

export function allot(limit: number, accounts: Account[], shard: string, statement: Statement): Allotted {
  const { keeps, needs, wantsSpare } = statement;
  const before = accounts.find((account) => account.shard === shard);
  const others = accounts.filter((account) => account !== before);
  const nextTurn = accounts.reduce((last, { turn }) => Math.max(last, turn), 0) + 1;
  const turn = before && (before.needs > 0 || before.granted > 0) ? before.turn : nextTurn;
  const asking: Account = { shard, held: keeps, granted: before?.granted ?? 0, needs, turn };

  const share = fairShares(limit, [...others, asking]).get(shard) ?? 0;
  const heldByOthers = sum(others.map(({ held }) => held));
  const unneeded = limit - needs - sum(others.map((other) => Math.max(other.held, other.needs)));
  const block = Math.min(Math.max(SPARE_BLOCK_COUNT, needs), Math.ceil(unneeded * SPARE_MAX_SHARE));
  const granted = Math.max(0, Math.min(share + (wantsSpare ? Math.max(0, block) : 0), limit - heldByOthers));
  const hasChangedSides = granted > 0 !== asking.granted > 0;
  const account = { ...asking, granted, held: Math.max(keeps, granted), turn: hasChangedSides ? nextTurn : turn };

  const all = [...others, account];
  const shares = fairShares(limit, all);
  const lackOf = (of: Account): number => (shares.get(of.shard) ?? 0) - of.granted;
  const free = limit - heldByOthers - account.held;
  const isTight = free < 0 || all.some((one) => lackOf(one) > 0 && lackOf(one) > free + one.held - one.granted);
  const toNotify = others.filter((other) =>
    lackOf(other) > 0 ? free + other.held > other.granted : isTight && lackOf(other) < 0,
  );
  return { account, toNotify: toNotify.map((other) => other.shard) };
}

/** Small needs are met, and large ones get equal parts. Where there is not one for each, shards take turns. */
function fairShares(limit: number, accounts: Account[]): Map<string, number> {
  const shares = new Map<string, number>();
  const byNeed = accounts.toSorted((a, b) => a.needs - b.needs);
  let left = limit;
  for (const { shard, needs } of byNeed) {
    if (needs > left / (byNeed.length - shares.size)) break;
    shares.set(shard, needs);
    left -= needs;
  }
  const rest = byNeed.slice(shares.size).sort(byTurn);
  for (const [place, { shard }] of rest.entries()) {
    shares.set(shard, Math.floor(left / rest.length) + (place < left % rest.length ? 1 : 0));
  }
  return shares;
}

/** First the shard that has waited longest, and last the one that has held longest. */
function byTurn(a: Account, b: Account): number {
  return Math.sign(a.granted) - Math.sign(b.granted) || (a.granted > 0 ? b.turn - a.turn : a.turn - b.turn);
}

/** A shard's side of one quota. It has one statement under way at a time. */
export class Allotment {
  #used = 0;
  #needs = 0;
  #granted = 0;
  /** What the ledger last had. */
  #known = { held: 0, granted: 0, needs: 0 };
  /** A turn that has not been used yet is not given up, or a run that needs two quotas might never have both. */
  #isOwedTurn = false;
  #isActive = false;

  /** The most that the shard may use. */
  get allowed(): number {
    return Math.max(this.#granted, this.#isOwedTurn ? 1 : 0);
  }

  get isEmpty(): boolean {
    return this.#needs === 0 && this.#known.held === 0 && this.#known.needs === 0;
  }

  /** Whether the ledger has granted less than it was asked for. */
  get isShort(): boolean {
    return this.#known.needs > this.#known.granted;
  }

  /** How much of what is in use the ledger wants back. */
  get excess(): number {
    return this.isShort ? this.#used - this.allowed : 0;
  }

  /** Whether it neither waits for more nor has any to give back. */
  get isAtRest(): boolean {
    return this.#needs === this.#used && this.allowed <= this.#used && !this.hasNews;
  }

  /** Whether the ledger would decide otherwise if it knew. Changes within a spare block are not worth telling. */
  get hasNews(): boolean {
    const known = this.#known;
    if (this.#keeps() !== known.held) return true;
    const balance = Math.sign(this.#needs - known.granted);
    const knownBalance = Math.sign(known.needs - known.granted);
    return balance !== knownBalance && !(balance === 0 && knownBalance < 0);
  }

  observe(used: number, needs: number): void {
    if (used !== this.#used || needs !== this.#needs) this.#isActive = true;
    if (used > 0 || needs === 0) this.#isOwedTurn = false;
    this.#used = used;
    this.#needs = needs;
  }

  dropSpare(): void {
    this.#granted = Math.min(this.#granted, this.#needs);
  }

  /** Gives up the spare if nothing has changed since the last call. */
  age(): void {
    if (!this.#isActive) this.dropSpare();
    this.#isActive = false;
  }

  state(): Statement {
    return { keeps: this.#keeps(), needs: this.#needs, wantsSpare: this.#isActive };
  }

  accept({ keeps, needs }: Statement, granted: number): void {
    if (this.allowed === 0 && granted > 0) this.#isOwedTurn = this.#used === 0 && this.#needs > 0;
    this.#granted = granted;
    this.#known = { held: Math.max(keeps, granted), granted, needs };
  }

  #keeps(): number {
    return Math.max(this.#used, this.allowed);
  }
}
