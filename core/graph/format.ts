// A graph is an outline of a workflow's code: its nodes in reading order, each inside the nearest earlier one of less
// depth. Nodes of one parent follow each other, except the paths of a branch or of parallel work, which lie side by side.
import { z } from "zod";
import { GRAPH_MAX_DEPTH } from "../limits.ts";

export const GraphNodeKind = z.enum([
  // At depth 0.
  "trigger",
  "interruption",
  "boundary",
  "flow",
  "batch",
  "onFailure",
  // Work.
  "source",
  "process",
  "sink",
  "call",
  "flowStep",
  "batchStep",
  "pause",
  "sleep",
  "approval",
  "child",
  "host",
  "connection",
  "document",
  "outside",
  // Structure.
  "helper",
  "branch",
  "parallel",
  "path",
  "loop",
  "try",
  "catch",
  "finally",
  "recursion",
  "return",
  "throw",
  "jump",
]);
export type GraphNodeKind = z.infer<typeof GraphNodeKind>;

export const GraphNode = z.object({
  kind: GraphNodeKind,
  depth: z.int().min(0).max(GRAPH_MAX_DEPTH),
  label: z.string(),
  detail: z.string().optional(),
  description: z.string().optional(),
  icon: z.string().optional(),
  settings: z.record(z.string(), z.string()).optional(),
  place: z.object({ file: z.string(), line: z.int(), endLine: z.int() }).optional(),
  loggedAs: z.array(z.string()).optional().describe("Its name in a run's log. Any text may stand between two parts"),
  schedule: z.object({ cron: z.string(), timezone: z.string(), at: z.string() }).partial().optional(),
  signal: z.string().optional().describe("Of a pause"),
  workflowName: z.string().optional().describe("Of a child"),
  isUndrawn: z.literal(true).optional().describe("Its code could not be followed, or is too large to draw"),
});
export type GraphNode = z.infer<typeof GraphNode>;

/** Of one build. It is stored beside the bundle. */
export const StoredGraphs = z.object({
  version: z.literal(1),
  workflows: z.array(z.object({ name: z.string(), nodes: z.array(GraphNode) })),
});
export type StoredGraphs = z.infer<typeof StoredGraphs>;
