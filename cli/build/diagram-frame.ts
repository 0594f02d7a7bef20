import { readFileSync } from "node:fs";
import { DIAGRAM_FRAME_PATH } from "../../core/console-paths.ts";
import { sha256Hex } from "../../core/ids.ts";
import { packagePath } from "../launcher/root.js";
import { bundle } from "./bundle.ts";
import { WEB_FOLDER } from "./outputs.ts";
import type { Built } from "./part.ts";

const MERMAID = "node_modules/@mermaid-js/tiny/dist/mermaid.tiny.js";

/** One classic script, since a frame with no origin could load modules only with CORS. */
export async function buildDiagramFrame(): Promise<Built> {
  const { inputs, outputs } = await bundle({ entryPoints: ["web/preview/diagram-frame.ts"], outdir: WEB_FOLDER });
  const script = `${readFileSync(packagePath(MERMAID), "utf8")}\n{${Buffer.from([...outputs.values()][0] ?? "")}}`;
  const path = `/assets/diagram-${sha256Hex(script).slice(0, 8)}.js`;
  const page = `<!doctype html><meta charset="utf-8"><body><script src="${path}"></script>`;
  return {
    inputs,
    outputs: new Map([
      [WEB_FOLDER + path, script],
      [WEB_FOLDER + DIAGRAM_FRAME_PATH, page],
    ]),
  };
}
