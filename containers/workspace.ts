// Where a sandbox keeps its files. Nothing here outlives it.
import { join } from "node:path";
import { type LeaseId, leaseKey } from "../core/protocol/link.ts";

export const WORKSPACE_AREAS = ["deployments", "inputs", "outputs", "builds", "merges", "turnstiles", "agent"] as const;

export function workspacePath(area: (typeof WORKSPACE_AREAS)[number], name = ""): string {
  return join(process.env.FOLDWORK_WORKSPACE ?? "/workspace", area, name);
}

export function inputPath(lease: LeaseId): string {
  return workspacePath("inputs", leaseKey(lease));
}

export function outputPath(lease: LeaseId): string {
  return workspacePath("outputs", leaseKey(lease));
}
