import "./graph.css";
import { type KeyboardEvent, type ReactNode, useCallback, useEffect, useMemo, useRef, useState } from "react";
import type { GraphNode } from "../../../core/graph/format.ts";
import type { GraphView } from "../../../core/operations/graphs.ts";
import type { LogEntryView } from "../../../core/operations/runs.ts";
import { Loaded, Note } from "../kit/index.ts";
import { useView, type ViewProps } from "../runs/view.ts";
import { isStep } from "./kinds.ts";
import { layOut } from "./layout.ts";
import { lightsOf } from "./lights.ts";
import { NodeBox } from "./node-box.tsx";
import { Panel } from "./panel.tsx";
import { treeOf } from "./tree.ts";
import { type GraphChoice, useGraph } from "./use-graph.ts";
import { Viewport } from "./viewport.tsx";

export interface WorkflowGraphProps extends GraphChoice, ViewProps {
  /** The run's log, oldest first. */
  entries?: readonly LogEntryView[];
}

const NO_TRIGGER: GraphNode = { kind: "trigger", depth: 0, label: "Start", detail: "By hand, the API or a workflow" };
const MOVES: Record<string, number> = {
  ArrowDown: 1,
  ArrowRight: 1,
  ArrowUp: -1,
  ArrowLeft: -1,
  Home: -Infinity,
  End: Infinity,
};

function Drawn({ graph, run, entries, ...props }: { graph: GraphView } & WorkflowGraphProps): ReactNode {
  const { nodes, extent, commitSha } = graph;
  const roots = useMemo(
    () => treeOf(nodes.some(({ kind }) => kind === "trigger") ? nodes : [NO_TRIGGER, ...nodes]),
    [nodes],
  );
  const { boxes, lines, detours, ...size } = useMemo(() => layOut(roots), [roots]);
  const lights = useMemo(() => run && lightsOf(roots, run, entries ?? []), [roots, run, entries]);
  const [view, changeView] = useView(props);
  const chosen = boxes.find(({ node }) => String(node.id) === view.node)?.node;
  const chosenId = chosen?.id;
  const choose = useCallback((id: number | undefined) => changeView({ node: id?.toString() }), [changeView]);
  const [focusedId, setFocusedId] = useState(chosenId ?? boxes[0]?.node.id);
  const isUnfinished = run && run.status !== "completed" && run.step > 0;
  const top = (isUnfinished && boxes.filter(({ node }) => isStep(node))[run.step]?.y) || 0;
  const root = useRef<HTMLDivElement>(null);
  const buttonOf = (id: number | undefined): HTMLElement | null | undefined =>
    root.current?.querySelector<HTMLElement>(`[data-node="${id}"]`);

  // The panel takes room, and may have pushed its own node out of view.
  useEffect(() => {
    root.current?.querySelector(`[data-node="${chosenId}"]`)?.scrollIntoView({ block: "nearest", inline: "nearest" });
  }, [chosenId]);

  function close(): void {
    buttonOf(chosenId)?.focus();
    choose(undefined);
  }

  function onKeyDown(event: KeyboardEvent): void {
    if (event.key === "Escape" && chosen) close();
    const move = MOVES[event.key];
    if (!move || event.altKey || event.metaKey || event.target !== buttonOf(focusedId)) return;
    event.preventDefault();
    const index = boxes.findIndex(({ node }) => node.id === focusedId) + move;
    const id = boxes[Math.max(0, Math.min(boxes.length - 1, index))]?.node.id;
    buttonOf(id)?.focus();
    if (chosen) choose(id);
  }

  return (
    // biome-ignore lint/a11y/noStaticElementInteractions: It only hears the events of the buttons inside it.
    <div
      ref={root}
      className="fw-graph-body"
      onKeyDown={onKeyDown}
      onFocus={({ target }) => target.dataset.node && setFocusedId(Number(target.dataset.node))}
    >
      <Viewport {...size} top={top} label="Graph">
        {boxes.map((box) => {
          const { id } = box.node;
          const roles = { isChosen: id === chosenId, isTabStop: id === focusedId };
          return <NodeBox key={id} box={box} {...lights?.get(id)} {...roles} onChoose={choose} />;
        })}
        <svg className="fw-graph-lines" width={size.width} height={size.height} aria-hidden="true">
          <path d={lines} />
          <path d={detours} strokeDasharray="3 3" />
        </svg>
      </Viewport>
      {extent === "steps" && <Note>The code of this deployment could not be drawn, so these are only its steps.</Note>}
      {chosen && <Panel node={chosen} light={lights?.get(chosen.id)} commitSha={commitSha} onClose={close} />}
    </div>
  );
}

/** A workflow's code as a graph, which fills its parent. With a run, it shows how far that has come. */
export function WorkflowGraph(props: WorkflowGraphProps): ReactNode {
  const query = useGraph(props);
  return (
    <div className="fw fw-graph">
      <Loaded query={query}>
        {(graph) => <Drawn key={props.workflowName + graph.commitSha} graph={graph} {...props} />}
      </Loaded>
    </div>
  );
}

export default WorkflowGraph;
