import { memo, type ReactNode } from "react";
import { Status } from "../kit/index.ts";
import type { Box } from "./layout.ts";
import type { Light } from "./lights.ts";
import { LOOKS, NodeIcon } from "./looks.tsx";

interface NodeBoxProps extends Light {
  box: Box;
  isChosen: boolean;
  /** The graph is one stop for the Tab key, and arrows move within it. */
  isTabStop: boolean;
  onChoose(id: number): void;
}

export const NodeBox = memo(function NodeBox(props: NodeBoxProps): ReactNode {
  const { box, status, note, isUnreached, progress, isChosen, isTabStop, onChoose } = props;
  const { node, shape, x, y, width, height } = box;
  const isLarge = shape === "card" || shape === "frame";
  const attempts = node.settings?.Attempts ?? "1";
  const kindLine = LOOKS[node.kind][2] + (attempts === "1" ? "" : ` · up to ${attempts} attempts`);
  const detail = note ?? node.detail ?? (node.isUndrawn ? "Its inside is not drawn" : isLarge && kindLine);
  return (
    <div
      className="fw-graph-box"
      style={{ left: x, top: y, width, height }}
      data-shape={shape}
      data-kind={node.kind}
      data-top={node.depth === 0 || undefined}
      data-status={status}
      data-unreached={isUnreached || undefined}
    >
      <button
        type="button"
        data-node={node.id}
        tabIndex={isTabStop ? 0 : -1}
        aria-pressed={isChosen}
        title={node.detail ? `${node.label}: ${node.detail}` : node.label}
        onClick={() => onChoose(node.id)}
      >
        {shape !== "tag" && <NodeIcon node={node} />}
        <span className="fw-graph-text">
          <span className="fw-truncate">{node.label}</span> {detail && <small className="fw-truncate">{detail}</small>}
        </span>
        {status && <Status status={status} isIconOnly />}
      </button>
      {progress !== undefined && <progress value={progress} aria-label={`Items of ${node.label}`} />}
    </div>
  );
});
