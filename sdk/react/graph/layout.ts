// Lays a graph out from top to bottom. Code is nested and never tangled, so each part is a block that is entered and
// left on one upright line, its spine, and blocks are put together by their sizes alone.
import { isExit, isStep } from "./kinds.ts";
import type { TreeNode } from "./tree.ts";

export interface Box {
  node: TreeNode;
  /** A frame holds other boxes, below a head of a card's height. A tag names a path. */
  shape: "card" | "frame" | "pill" | "tag";
  x: number;
  y: number;
  width: number;
  height: number;
}

export interface Drawing {
  width: number;
  height: number;
  /** Where the main line runs. */
  spine: number;
  /** In reading order. */
  boxes: Box[];
  /** SVG path data. `detours` are the ways that a failure takes. */
  lines: string;
  detours: string;
}

interface Block {
  width: number;
  height: number;
  spine: number;
  /** Nothing comes after it. */
  ends: boolean;
  put(drawing: Drawing, x: number, y: number): void;
}

const CARD_WIDTH = 264;
const STEP_WIDTH = 320;
const CARD_HEIGHT = 52;
const PILL_HEIGHT = 32;
const TAG_HEIGHT = 22;
const GAP = 20;
const PADDING = 16;
const MARGIN = 32;

/** A guess that errs on the wide side. Text that does not fit is cut short. */
const widthOf = (text: string, around: number, most: number): number =>
  Math.min(most, 2 * Math.ceil((text.length * 6.9 + around) / 2));

/** Down, across at `turnY` with round corners, and down again. */
function line(x: number, y: number, toX: number, toY: number, turnY = (y + toY) / 2): string {
  if (x === toX) return `M${x} ${y}V${toY}`;
  const radius = Math.min(8, Math.abs(toX - x) / 2);
  const across = Math.sign(toX - x) * radius;
  return `M${x} ${y}V${turnY - radius}q0 ${radius} ${across} ${radius}H${toX - across}q${across} 0 ${across} ${radius}V${toY}`;
}

function leaf(node: TreeNode, shape: Box["shape"], width: number, height: number): Block {
  const put: Block["put"] = (drawing, x, y) => void drawing.boxes.push({ node, shape, x, y, width, height });
  return { width, height, spine: width / 2, ends: isExit(node), put };
}

function column(blocks: Block[], gap = GAP): Block {
  const spine = Math.max(0, ...blocks.map((block) => block.spine));
  return {
    width: spine + Math.max(0, ...blocks.map((block) => block.width - block.spine)),
    height: blocks.reduce((sum, { height }, index) => sum + height + (index > 0 ? gap : 0), 0),
    spine,
    ends: blocks.some(({ ends }) => ends),
    put(drawing, x, top): void {
      let y = top;
      for (const block of blocks) {
        block.put(drawing, x + spine - block.spine, y);
        y += block.height + gap;
        if (!block.ends && block !== blocks.at(-1)) drawing.lines += line(x + spine, y - gap, x + spine, y);
      }
    },
  };
}

/** Side by side, with a line to each from above if `splits`, and from each that goes on to below. */
function row(lanes: Block[], { splits = true, main = -1 } = {}): Block {
  let width = -GAP;
  const placed = lanes.map((lane) => {
    width += GAP + lane.width;
    return { lane, left: width - lane.width, middle: width - lane.width + lane.spine };
  });
  const spine = placed[main]?.middle ?? Math.round(((placed[0]?.middle ?? 0) + (placed.at(-1)?.middle ?? 0)) / 2);
  const top = splits ? GAP : 0;
  const bottom = top + Math.max(0, ...lanes.map(({ height }) => height));
  const joins = placed.some(({ lane, middle }) => !lane.ends && middle !== spine);
  const height = bottom + (joins ? GAP + 4 : 0);
  return {
    width,
    height,
    spine,
    ends: lanes.every(({ ends }) => ends),
    put(drawing, x, y): void {
      for (const { lane, left, middle } of placed) {
        if (splits) drawing.lines += line(x + spine, y - 2, x + middle, y + top, y + 6);
        lane.put(drawing, x + left, y + top);
        if (!lane.ends)
          drawing.lines += line(x + middle, y + top + lane.height, x + spine, y + height, y + bottom + 16);
      }
    },
  };
}

function paths({ children }: TreeNode): Block {
  const lanes = children.map((path) => {
    const tag = path.label ? [leaf(path, "tag", widthOf(path.label, 18, CARD_WIDTH), TAG_HEIGHT)] : [];
    return column([...tag, ...blocksOf(path.children)], 14);
  });
  // The line stays straight past an early way out, and through work that may be passed by.
  const goingOn = lanes.filter(({ ends }) => !ends);
  const busy = lanes.filter((_, index) => children[index]?.children.length);
  const [main] = goingOn.length === 1 ? goingOn : busy.length === 1 ? busy : [];
  return row(lanes, { main: main && lanes.indexOf(main) });
}

function frame(node: TreeNode, inner: Block): Block {
  const half = (node.depth === 0 ? STEP_WIDTH : CARD_WIDTH) / 2;
  const spine = Math.max(half, inner.spine + PADDING);
  const width = spine + Math.max(half, inner.width - inner.spine + PADDING);
  const height = CARD_HEIGHT + inner.height + 2 * PADDING;
  return {
    width,
    height,
    spine,
    ends: inner.ends && (node.kind === "try" || node.kind === "catch"),
    put(drawing, x, y): void {
      drawing.boxes.push({ node, shape: "frame", x, y, width, height });
      const top = y + CARD_HEIGHT + PADDING;
      drawing.lines += line(x + spine, top - PADDING, x + spine, top);
      inner.put(drawing, x + spine - inner.spine, top);
      if (!inner.ends) drawing.lines += line(x + spine, top + inner.height, x + spine, y + height);
    },
  };
}

function blockOf(node: TreeNode): Block {
  const { kind, label, detail, children } = node;
  if (isExit(node)) return leaf(node, "pill", widthOf(`${label} ${detail ?? ""}`, 52, CARD_WIDTH), PILL_HEIGHT);
  if (kind === "branch") return column([leaf(node, "pill", widthOf(label, 52, 400), PILL_HEIGHT), paths(node)], 8);
  if (children.length === 0) return leaf(node, "card", isStep(node) ? STEP_WIDTH : CARD_WIDTH, CARD_HEIGHT);
  return frame(node, children[0]?.kind === "path" ? paths(node) : column(blocksOf(children)));
}

function withCatch(tried: Block, caught: Block): Block {
  const both = row([tried, caught], { splits: false, main: 0 });
  return {
    ...both,
    put(drawing, x, y): void {
      both.put(drawing, x, y);
      drawing.detours += `M${x + tried.width} ${y + CARD_HEIGHT / 2}h${GAP}`;
    },
  };
}

function blocksOf(nodes: TreeNode[]): Block[] {
  const blocks: Block[] = [];
  for (const node of nodes) {
    const tried = node.kind === "catch" ? blocks.pop() : undefined;
    blocks.push(tried ? withCatch(tried, blockOf(node)) : blockOf(node));
  }
  return blocks;
}

export function layOut(roots: TreeNode[]): Drawing {
  const triggers = roots.filter(({ kind }) => kind === "trigger").map(blockOf);
  const starts = triggers.length > 0 ? [row(triggers, { splits: false })] : [];
  // These can happen at any point, so no line leads to them.
  const apart = roots.filter((node) => node.kind !== "trigger" && !isStep(node)).map(blockOf);
  const main = column([...starts, ...roots.filter(isStep).map(blockOf)], 28);
  const whole = column(
    [main, ...apart].map((block) => ({ ...block, ends: true })),
    36,
  );
  const size = { width: whole.width + 2 * MARGIN, height: whole.height + 2 * MARGIN, spine: whole.spine + MARGIN };
  const drawing: Drawing = { ...size, boxes: [], lines: "", detours: "" };
  whole.put(drawing, MARGIN, MARGIN);
  return drawing;
}
