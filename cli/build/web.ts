// The console's static assets, and `foldwork/react`. The files under assets/ are named by their content.

import { globSync, readFileSync } from "node:fs";
import { basename, join } from "node:path";
import type { BuildOptions, Metafile } from "esbuild";
import { invariant } from "../../core/errors.ts";
import { packagePath, packageRoot } from "../launcher/root.js";
import { bundle, ROUTES_AS_DATA, ZOD_IN_ENGLISH } from "./bundle.ts";
import { declarations } from "./declarations.ts";
import { buildDiagramFrame } from "./diagram-frame.ts";
import { WEB_FOLDER } from "./outputs.ts";
import { buildPacks } from "./packs.ts";
import { type Built, combine } from "./part.ts";

const ENTRY = "web/main.tsx";
const PAGE = "web/index.html";

const FOR_BROWSERS: BuildOptions = {
  platform: "browser",
  jsx: "automatic",
  splitting: true,
  plugins: [ROUTES_AS_DATA, ZOD_IN_ENGLISH],
};

function importedAtOnce({ outputs }: Metafile, file: string): string[] {
  const files = new Set([file]);
  for (const one of files) {
    for (const { kind, path } of outputs[one]?.imports ?? []) if (kind === "import-statement") files.add(path);
  }
  return [...files].slice(1);
}

/** The entry's style sheet holds the styles of what it loads on demand too, so esbuild's copies of those go. */
function keepOneStyleSheet(built: Built & { metafile: Metafile }, entry: string): { script: string; styles: string } {
  const [script, output] = Object.entries(built.metafile.outputs).find(([, one]) => one.entryPoint === entry) ?? [];
  const styles = output?.cssBundle;
  invariant(script && styles, `${entry} gave no script or no styles`);
  for (const file of built.outputs.keys()) if (file.endsWith(".css") && file !== styles) built.outputs.delete(file);
  return { script, styles };
}

const urlOf = (file: string): string => `/assets/${basename(file)}`;

export async function buildWeb(): Promise<Built> {
  const assets = { entryNames: "[name]-[hash]", outdir: `${WEB_FOLDER}/assets`, minify: true };
  const pdfWorker = await bundle({ ...assets, entryPoints: ["pdfjs-dist/build/pdf.worker.mjs"] });
  const built = await bundle({
    ...FOR_BROWSERS,
    ...assets,
    entryPoints: [ENTRY],
    publicPath: "/assets",
    loader: { ".woff2": "file" },
    define: { PDF_WORKER_URL: JSON.stringify(urlOf([...pdfWorker.outputs.keys()].join())) },
  });
  const { script, styles } = keepOneStyleSheet(built, ENTRY);
  const tags = [
    `<link rel="stylesheet" href="${urlOf(styles)}">`,
    `<script type="module" src="${urlOf(script)}"></script>`,
    ...importedAtOnce(built.metafile, script).map((file) => `<link rel="modulepreload" href="${urlOf(file)}">`),
  ];
  const copied = globSync("web/public/*", { cwd: packageRoot });
  const serviceWorker = await bundle({ entryPoints: ["web/service-worker.ts"], outdir: WEB_FOLDER, minify: true });
  return combine(buildPacks(), await buildDiagramFrame(), pdfWorker, built, serviceWorker, {
    inputs: [PAGE, "web/public", ...copied],
    outputs: new Map<string, string | Uint8Array>([
      ...copied.map((file) => [join(WEB_FOLDER, basename(file)), readFileSync(packagePath(file))] as const),
      [
        `${WEB_FOLDER}/index.html`,
        readFileSync(packagePath(PAGE), "utf8").replace("</head>", `${tags.join("")}</head>`),
      ],
    ]),
  });
}

export async function buildReact(scratchDir: string): Promise<Built> {
  const entry = "sdk/react/index.ts";
  const [built, types] = await Promise.all([
    bundle({
      ...FOR_BROWSERS,
      entryPoints: [entry],
      outdir: "dist/react",
      external: ["react", "react-dom", "@tanstack/react-query"],
    }),
    declarations(entry, "dist/react/types", scratchDir),
  ]);
  keepOneStyleSheet(built, entry);
  return combine(built, types);
}
