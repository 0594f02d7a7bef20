import type { GraphNode } from "../../../core/graph/format.ts";
import { describeSchedule } from "../schedule-words.ts";

export interface TreeNode extends GraphNode {
  /** Its place in reading order. */
  id: number;
  children: TreeNode[];
}

export function treeOf(nodes: readonly GraphNode[]): TreeNode[] {
  const roots: TreeNode[] = [];
  const open: TreeNode[] = [];
  for (const [id, node] of nodes.entries()) {
    const one: TreeNode = { ...node, id, children: [] };
    if (node.schedule) one.detail = describeSchedule(node.schedule);
    while ((open.at(-1)?.depth ?? -1) >= node.depth) open.pop();
    (open.at(-1)?.children ?? roots).push(one);
    open.push(one);
  }
  return roots;
}

export const withInner = (node: TreeNode): TreeNode[] => [node, ...node.children.flatMap(withInner)];
