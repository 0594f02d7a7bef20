// A Jupyter notebook, in nbformat 4. Of an output's forms it shows a picture, Markdown or text, and never HTML.
import { memo, type ReactNode, useMemo, useState } from "react";
import { z } from "zod";
import { cut } from "../../core/json.ts";
import { parseJsonFile } from "../../core/saved-files.ts";
import { Code } from "../../sdk/react/content/code.tsx";
import { costOfMarkdown, MARKDOWN_MAX_COST } from "../../sdk/react/content/markdown-cost.ts";
import { Button, Note } from "../../sdk/react/kit/index.ts";
import type { PreviewProps } from "./file.ts";
import { FileMarkdown } from "./markdown-file.tsx";
import { Picture } from "./picture.tsx";

const Text = z.union([z.string(), z.array(z.string()).transform((lines) => lines.join(""))]).optional();

const Output = z.object({
  text: Text,
  traceback: z.array(z.string()).optional(),
  data: z
    .object({ "image/png": Text, "image/jpeg": Text, "image/svg+xml": Text, "text/markdown": Text, "text/plain": Text })
    .default({}),
});

const NotebookFile = z.object({
  metadata: z.object({ language_info: z.object({ name: z.string() }).optional() }).optional(),
  cells: z.array(z.object({ cell_type: z.string(), source: Text, outputs: z.array(Output).default([]) })),
});

// biome-ignore lint/suspicious/noControlCharactersInRegex: A terminal's colours begin with one.
const COLOURS = /\u001b\[[\d;]*m/g;

const OUTPUT_MAX_CHARACTERS = 100_000;
/** In the units of Markdown's cost, so that at most 400 cells and outputs are added at once. */
const PART_COST = MARKDOWN_MAX_COST / 400;

/** A cell's source, or one of its outputs. */
type Part = Partial<z.infer<typeof Output>> & { code?: string; language?: string };

function partsOf({ metadata, cells }: z.infer<typeof NotebookFile>): Part[] {
  const language = metadata?.language_info?.name ?? "python";
  return cells.flatMap(({ cell_type, source = "", outputs }) => [
    cell_type === "markdown"
      ? { data: { "text/markdown": source || " " } }
      : { code: source, language: cell_type === "code" ? language : "" },
    ...outputs,
  ]);
}

/** How far the parts from `start` on can be shown without holding up the page. */
function endOfBatch(parts: Part[], start: number): number {
  let end = start;
  for (let cost = 0; end < parts.length && cost < MARKDOWN_MAX_COST; end++) {
    const { code, text, data } = parts[end] as Part;
    cost +=
      PART_COST +
      costOfMarkdown(data?.["text/markdown"] ?? "") +
      4 * (code ?? text ?? data?.["text/plain"] ?? "").length;
  }
  return end;
}

const PartView = memo(function PartView({ part, ...place }: Omit<PreviewProps, "bytes"> & { part: Part }): ReactNode {
  const { code, language, text, traceback, data = {} } = part;
  const svg = data["image/svg+xml"];
  const svgBytes = useMemo(() => svg && new TextEncoder().encode(svg), [svg]);
  if (code !== undefined) return <Code text={code} language={language} isWhole />;
  const type = (["image/png", "image/jpeg"] as const).find((one) => data[one]);
  const alt = data["text/plain"] ?? "The cell's output";
  if (type) return <img src={`data:${type};base64,${data[type]}`} alt={alt} />;
  if (svgBytes) return <Picture path="output.svg" bytes={svgBytes} alt={alt} />;
  if (data["text/markdown"]) return <FileMarkdown text={data["text/markdown"]} {...place} />;
  const plain =
    traceback?.join("\n") ?? text ?? data["text/plain"] ?? "This output has no form that can be shown here.";
  return <pre className="preview-output">{cut(plain, OUTPUT_MAX_CHARACTERS).replace(COLOURS, "")}</pre>;
});

export default function Notebook({ bytes, ...place }: PreviewProps): ReactNode {
  const { data, problem } = useMemo(() => parseJsonFile(NotebookFile, bytes, "notebook"), [bytes]);
  const parts = useMemo(() => (data ? partsOf(data) : []), [data]);
  const [lastStart, setLastStart] = useState(0);
  if (!data) return <Note tone="warning">This is not a notebook that can be shown. {problem}</Note>;
  const end = endOfBatch(parts, lastStart);
  return (
    <>
      {parts.slice(0, end).map((part, index) => (
        // biome-ignore lint/suspicious/noArrayIndexKey: Outputs, and older notebooks' cells, have no ids.
        <PartView key={index} part={part} {...place} />
      ))}
      {end < parts.length && (
        <Button className="fw-more" onClick={() => setLastStart(end)}>
          Show more
        </Button>
      )}
    </>
  );
}
