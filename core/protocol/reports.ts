// What a daemon sends down the link. A sandbox runs users' code, so all of it is parsed.
import { z } from "zod";
import { Call } from "./calls.ts";
import { PROTOCOL_VERSION } from "./link.ts";
import { Outcome } from "./outcome.ts";
import { TraceEntry } from "./trace.ts";

const lease = { runId: z.string().max(100), epoch: z.int() };
const deploymentId = z.string().max(100);

export const Report = z.discriminatedUnion("type", [
  z.object({ type: z.literal("ended"), ...lease, outcome: Outcome }),
  z.object({ type: z.literal("traced"), ...lease, from: z.int().min(0), entries: z.array(TraceEntry) }),
  /** The daemon numbers a lease's calls from 1, and repeats those without a reply on each new socket. */
  z.object({ type: z.literal("called"), ...lease, callId: z.int(), call: Call }),
  z.object({ type: z.literal("renewed"), ...lease }),
]);
export type Report = z.infer<typeof Report>;

export const Need = z.discriminatedUnion("type", [
  z.object({ type: z.literal("bundle"), deploymentId }),
  z.object({ type: z.literal("secrets"), deploymentId }),
  z.object({ type: z.literal("input"), ...lease }),
]);
export type Need = z.infer<typeof Need>;

export const DaemonFrame = z.discriminatedUnion("type", [
  z.object({ type: z.literal("reports"), through: z.int(), reports: z.array(Report) }),
  z.object({ type: z.literal("needs"), needs: z.array(Need) }),
  z.object({ type: z.literal("hello"), protocol: z.literal(PROTOCOL_VERSION), leases: z.array(z.object(lease)) }),
]);
export type DaemonFrame = z.infer<typeof DaemonFrame>;
