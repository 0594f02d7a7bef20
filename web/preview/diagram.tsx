// Mermaid needs inline styles, so it draws in a frame with no origin and no network. What comes back is shown as a
// picture, in which nothing runs.
import { useQuery } from "@tanstack/react-query";
import { type ReactNode, useSyncExternalStore } from "react";
import { DIAGRAM_FRAME_PATH } from "../../core/console-paths.ts";
import { Code } from "../../sdk/react/content/code.tsx";
import { Loading, Note } from "../../sdk/react/kit/index.ts";
import { isDark, watchTheme } from "../shell/theme.ts";

export interface DiagramRequest {
  text: string;
  isDark: boolean;
}

export type DiagramAnswer = { svg: string; width: number } | { error: string };

const DRAWING_MAX_MS = 60_000;

let opened: Promise<HTMLIFrameElement> | undefined;

function openFrame(): Promise<HTMLIFrameElement> {
  const frame = Object.assign(document.createElement("iframe"), {
    src: DIAGRAM_FRAME_PATH,
    className: "preview-frame",
    inert: true,
    title: "Diagrams",
  });
  document.body.append(frame);
  return new Promise((resolve) => frame.addEventListener("load", () => resolve(frame)));
}

async function draw(request: DiagramRequest): Promise<DiagramAnswer> {
  opened ??= openFrame();
  const { port1, port2 } = new MessageChannel();
  (await opened).contentWindow?.postMessage(request, "*", [port2]);
  return new Promise((resolve) => {
    port1.onmessage = ({ data }): void => resolve(data);
    setTimeout(resolve, DRAWING_MAX_MS, { error: "It took too long." });
  });
}

export function Diagram({ text }: { text: string }): ReactNode {
  const request = { text, isDark: useSyncExternalStore(watchTheme, isDark) };
  const { data } = useQuery({ queryKey: ["diagram", request], queryFn: () => draw(request), staleTime: "static" });
  if (!data) return <Loading />;
  if ("svg" in data) {
    return (
      <figure>
        <img
          src={`data:image/svg+xml,${encodeURIComponent(data.svg)}`}
          width={data.width}
          alt={`Diagram: ${text.slice(0, 500)}`}
        />
      </figure>
    );
  }
  return (
    <div className="fw-stack">
      <Note tone="warning">This diagram cannot be drawn. {data.error}</Note>
      <Code text={text} />
    </div>
  );
}
