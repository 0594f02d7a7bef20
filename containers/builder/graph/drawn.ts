import type { GraphNode, GraphNodeKind } from "../../../core/graph/format.ts";
import type { Code } from "./values.ts";

/** A node while it is still in a tree. */
export interface Drawn extends Omit<GraphNode, "depth"> {
  children?: Drawn[];
}

export function drawn({ file, node }: Code, kind: GraphNodeKind, label: string, more: Partial<Drawn> = {}): Drawn {
  return { kind, label, place: file.placeOf(node), ...more };
}

export function holds(nodes: Drawn[], kinds: readonly GraphNodeKind[]): boolean {
  return nodes.some(({ kind, children = [] }) => kinds.includes(kind) || holds(children, kinds));
}

/** What the platform does, or traces. */
export const OWN_WORK: GraphNodeKind[] = [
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
];

/** Code with none of these only computes, and is left out. */
export const EFFECTS: GraphNodeKind[] = [...OWN_WORK, "outside", "throw"];
