// An activation is one due time of one schedule. The project hands it to the Worker's `Operations` entrypoint, with the
// same input each time, until it has heard that a run began or that none will.
import type { ScheduleConfig } from "../schedules/config.ts";

export interface Activation {
  scheduleId: string;
  workflowName: string;
  /** Absent for the project's own enablement. */
  memberId?: string;
  config: ScheduleConfig;
  input: { activationId: string; scheduledFor: string; firedAt: string };
  /** Of the schedule's earlier runs, those that may still be live. */
  runIds: string[];
  /** How often it has been sent before. */
  tries: number;
  /** A later time has come. This one starts nothing, and is sent only to learn whether an earlier try did. */
  isOvertaken: boolean;
}

export type ActivationResult = { liveRunIds?: string[] } & (
  | { status: "fired"; runId: string }
  | { status: "skipped" | "waiting"; reason: string }
);
