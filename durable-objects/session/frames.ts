import { z } from "zod";
import { describeIssues } from "../../core/issues.ts";
import { RunnerFrame, RunnerReport } from "../../core/protocol/agent.ts";
import type { Input } from "../../core/sessions/engine/advance.ts";

/** Workers may generate code only while they start. */
const CompiledFrame = z.compile(RunnerFrame);

const Envelope = z.object({
  type: z.literal("reports"),
  through: z.int(),
  reports: z.array(z.looseObject({ attemptId: z.string() })),
});

export type Frame = (RunnerFrame & { type: "hello" }) | { type: "reports"; through: number; reports: Input[] };

/** The runner repeats a report until it is taken, so one that cannot be read fails its attempt. */
export function parseFrame(text: string): Frame {
  const json: unknown = JSON.parse(text);
  const frame = CompiledFrame.safeParse(json);
  if (frame.success) return frame.data;
  const { reports, ...envelope } = Envelope.parse(json);
  return { ...envelope, reports: reports.map(salvage) };
}

function salvage(report: { attemptId: string }): Input {
  const { data, error } = RunnerReport.safeParse(report);
  if (data) return data;
  const reason = `The agent's sandbox sent what cannot be stored. ${describeIssues(error.issues, "report")}`;
  return { type: "refused", attemptId: report.attemptId, reason };
}
