import type { GraphNode } from "../../../core/graph/format.ts";

export const isStep = ({ kind }: GraphNode): boolean => kind === "boundary" || kind === "flow" || kind === "batch";

export const isExit = ({ kind }: GraphNode): boolean => kind === "return" || kind === "throw" || kind === "jump";
