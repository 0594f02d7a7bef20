import "./graph.css";
import { type KeyboardEvent, type ReactNode, useEffect, useMemo, useRef, useState } from "react";
import type { GraphNode } from "../../../core/graph/format.ts";
import type { GraphView } from "../../../core/operations/graphs.ts";
import type { LogEntryView, RunView } from "../../../core/operations/runs.ts";
import { Loaded, Note } from "../kit/index.ts";
import { useOperation } from "../operations.ts";
import { layOut } from "./layout.ts";
import { lightsOf } from "./lights.ts";
import { NodeBox } from "./node-box.tsx";
import { Panel } from "./panel.tsx";
import { isStep, treeOf } from "./tree.ts";
import { Viewport } from "./viewport.tsx";

export interface WorkflowGraphProps {
  workflowName: string;
  /** A commit that has been deployed. By default the live one. A run is always drawn at its own. */
  commitSha?: string;
  run?: RunView;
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

function Drawn({ graph, run, entries }: { graph: GraphView } & Pick<WorkflowGraphProps, "run" | "entries">): ReactNode {
  const { nodes, extent, commitSha } = graph;
  const roots = useMemo(
    () => treeOf(nodes.some(({ kind }) => kind === "trigger") ? nodes : [NO_TRIGGER, ...nodes]),
    [nodes],
  );
  const { boxes, lines, detours, ...size } = useMemo(() => layOut(roots), [roots]);
  const lights = useMemo(() => run && lightsOf(roots, run, entries ?? []), [roots, run, entries]);
  const [chosenId, choose] = useState<number>();
  const [focusedId, setFocusedId] = useState(boxes[0]?.node.id);
  const chosen = boxes.find(({ node }) => node.id === chosenId)?.node;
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
export function WorkflowGraph({ workflowName, commitSha, run, entries }: WorkflowGraphProps): ReactNode {
  // A run that is moved gets another commit, and so another graph.
  const at = run ? { runId: run.id, commitSha: run.commitSha } : { commitSha };
  const query = useOperation("graphs.get", { workflowName, ...at }, { isImmutable: at.commitSha !== undefined });
  return (
    <div className="fw fw-graph">
      <Loaded query={query}>
        {(graph) => <Drawn key={workflowName + graph.commitSha} graph={graph} run={run} entries={entries} />}
      </Loaded>
    </div>
  );
}

export default WorkflowGraph;
