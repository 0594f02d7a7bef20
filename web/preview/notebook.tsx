// A Jupyter notebook, in nbformat 4. Of an output's forms it shows a picture, Markdown or text, and never HTML.
import { type ReactNode, useMemo } from "react";
import { z } from "zod";
import { parseJsonFile } from "../../core/saved-files.ts";
import { Code } from "../../sdk/react/content/code.tsx";
import { Note } from "../../sdk/react/kit/index.ts";
import type { PreviewProps } from "./file.ts";
import { FileMarkdown } from "./markdown-file.tsx";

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

function CellOutput({ text, traceback, data, path }: z.infer<typeof Output> & { path: string }): ReactNode {
  const type = (["image/png", "image/jpeg"] as const).find((one) => data[one]);
  const svg = data["image/svg+xml"];
  const source = type ? `data:${type};base64,${data[type]}` : svg && `data:image/svg+xml,${encodeURIComponent(svg)}`;
  if (source) return <img src={source} alt={data["text/plain"] ?? "The cell's output"} />;
  if (data["text/markdown"]) return <FileMarkdown text={data["text/markdown"]} path={path} />;
  const plain =
    traceback?.join("\n") ?? text ?? data["text/plain"] ?? "This output has no form that can be shown here.";
  return <pre className="preview-output">{plain.replace(COLOURS, "")}</pre>;
}

export default function Notebook({ bytes, ...place }: PreviewProps): ReactNode {
  const { data, problem } = useMemo(() => parseJsonFile(NotebookFile, bytes, "notebook"), [bytes]);
  if (!data) return <Note tone="warning">This is not a notebook that can be shown. {problem}</Note>;
  const language = data.metadata?.language_info?.name ?? "python";
  return data.cells.map(({ cell_type, source = "", outputs }, index) => (
    // biome-ignore lint/suspicious/noArrayIndexKey: Older notebooks' cells have no ids.
    <div key={index} className="fw-stack">
      {cell_type === "markdown" ? (
        <FileMarkdown text={source} {...place} />
      ) : (
        <Code text={source} language={cell_type === "code" ? language : ""} isWhole />
      )}
      {outputs.map((output, number) => (
        // biome-ignore lint/suspicious/noArrayIndexKey: Nor have outputs.
        <CellOutput key={number} {...output} path={place.path} />
      ))}
    </div>
  ));
}
