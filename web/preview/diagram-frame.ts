// Runs in the frame that diagram.tsx opens, after Mermaid's own script.
import { messageOf } from "../../core/errors.ts";
import type { DiagramAnswer, DiagramRequest } from "./diagram.tsx";

declare const mermaid: {
  initialize(settings: object): void;
  render(id: string, text: string): Promise<{ svg: string }>;
};

async function draw({ text, isDark }: DiagramRequest): Promise<DiagramAnswer> {
  mermaid.initialize({
    startOnLoad: false,
    securityLevel: "strict",
    theme: isDark ? "dark" : "neutral",
    htmlLabels: false,
  });
  const holder = document.createElement("div");
  holder.innerHTML = (await mermaid.render("diagram", text)).svg;
  const svg = holder.firstElementChild as SVGSVGElement;
  // A picture must be well-formed XML, which HTML is not.
  return { svg: new XMLSerializer().serializeToString(svg), width: Math.round(svg.viewBox.baseVal.width) };
}

let latest = Promise.resolve();
addEventListener("message", ({ source, data, ports: [port] }) => {
  if (source !== parent) return;
  latest = latest
    .then(() => draw(data))
    .catch((error) => ({ error: messageOf(error) }))
    .then((answer) => port?.postMessage(answer));
});
