import { z } from "zod";
import { describeIssues } from "../../core/issues.ts";
import { DaemonFrame, Report } from "../../core/protocol/reports.ts";

/** Workers may generate code only while they start. */
const CompiledFrame = z.compile(DaemonFrame);

const Envelope = z.object({
  type: z.literal("reports"),
  through: z.int(),
  reports: z.array(z.looseObject({ type: z.string(), runId: z.string(), epoch: z.int() })),
});

/** The daemon repeats a report until it is taken, so one that cannot be read must cost its own run and no other. */
export function parseFrame(text: string): DaemonFrame {
  const json: unknown = JSON.parse(text);
  const frame = CompiledFrame.safeParse(json);
  if (frame.success) return frame.data;
  const { reports, ...envelope } = Envelope.parse(json);
  return { ...envelope, reports: reports.flatMap(salvage) };
}

function salvage(report: { type: string; runId: string; epoch: number }): Report[] {
  const { data, error } = Report.safeParse(report);
  if (data) return [data];
  if (report.type === "traced") return [];
  const message = `The step's process sent what cannot be stored. ${describeIssues(error.issues, "report")}`;
  const { runId, epoch } = report;
  return [{ type: "ended", runId, epoch, outcome: { type: "failed", error: { name: "Error", message }, fatal: true } }];
}
