import { createHash, randomBytes } from "node:crypto";

/** A project's runs are spread over this many slots, and whole slots are given to shards. */
export const SLOT_COUNT = 256;

/** Each member who tries a draft gets a slot beyond those, which is a shard and a sandbox of its own. */
export const isDraftSlot = (slot: number): boolean => slot >= SLOT_COUNT;

export function newId(prefix: string): string {
  return `${prefix}_${randomBytes(12).toString("hex")}`;
}

/** It names its region, so that a webhook finds its project with no database. */
export function newProjectId(regionId: string): string {
  return newId(`prj_${regionId}`);
}

export function regionOfProject(projectId: string): string | undefined {
  return /^prj_([a-z0-9-]{1,20})_[0-9a-f]{24}$/.exec(projectId)?.[1];
}

const hex = (value: number, digits: number): string => value.toString(16).padStart(digits, "0");

/**
 * Gives run ids that sort by time, then by the order of creation, and that name their slot.
 * They grant nothing, so the random part only has to differ between two lives of a shard whose clock stepped back.
 */
export function runIdSource(): (slot: number, nowMs: number) => string {
  const life = randomBytes(4).toString("hex");
  let lastMs = 0;
  let count = 0;
  return (slot, nowMs) => {
    count++;
    if (nowMs > lastMs || count > 0xffff) {
      lastMs = Math.max(nowMs, lastMs + 1);
      count = 0;
    }
    return `run_${hex(lastMs, 12)}${hex(count, 4)}${hex(slot, 2)}${life}`;
  };
}

/** Sorts after the id of every run that was created before that time, and before all others. */
export function runIdBoundAt(atMs: number): string {
  return `run_${hex(Math.max(0, Math.floor(atMs)), 12)}`;
}

export function slotOfRun(runId: string): number | undefined {
  return /^run_[0-9a-f]{26,27}$/.test(runId) ? Number.parseInt(runId.slice(20, -8), 16) : undefined;
}

export function isDraftRun(runId: string): boolean {
  return isDraftSlot(slotOfRun(runId) ?? 0);
}

/** Stored runs and receipts are found by this, so it can never change. */
export function slotOfKey(key: string): number {
  return createHash("sha256").update(key).digest().readUInt8(0);
}

export function sha256Hex(data: string | Uint8Array): string {
  return createHash("sha256").update(data).digest("hex");
}

/** 256 random bits, so a plain hash is enough to store it safely. */
export function newToken(): string {
  return `fw_${randomBytes(32).toString("base64url")}`;
}

/** It names its project, so that checking it needs no database. */
export function newProjectToken(projectId: string): string {
  return `fw_${projectId}_${randomBytes(32).toString("hex")}`;
}

export function projectOfToken(token: string): string | undefined {
  return /^fw_(prj_[a-z0-9-]{1,20}_[0-9a-f]{24})_[0-9a-f]{64}$/.exec(token)?.[1];
}
