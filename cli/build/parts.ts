import type { PartName } from "../launcher/stamps.js";
import { bundle, FOR_NODE, ROUTES_AS_DATA, ZOD_IN_ENGLISH } from "./bundle.ts";
import { declarations } from "./declarations.ts";
import { type Built, combine } from "./part.ts";
import { buildWorker } from "./worker.ts";

type Build = (scratchDir: string) => Promise<Built>;

function containerProgram(name: string): Build {
  return () =>
    bundle({
      ...FOR_NODE,
      plugins: [ZOD_IN_ENGLISH],
      entryPoints: [`containers/${name}/main.ts`],
      outfile: `dist/containers/${name}.js`,
    });
}

function library(entry: string, outfile: string, typesDir: string): Build {
  return async (scratchDir) =>
    combine(
      ...(await Promise.all([
        bundle({ platform: "neutral", external: ["node:*"], entryPoints: [entry], outfile, plugins: [ROUTES_AS_DATA] }),
        declarations(entry, typesDir, scratchDir),
      ])),
    );
}

export const PARTS: Record<PartName, Build> = {
  worker: buildWorker,
  web: async () => (await import("./web.ts")).buildWeb(),
  react: async (scratchDir) => (await import("./web.ts")).buildReact(scratchDir),
  postgres: async (scratchDir) => (await import("./cluster.ts")).buildEmptyCluster(scratchDir),
  cli: () =>
    bundle({
      ...FOR_NODE,
      entryPoints: ["cli/main.ts", "cli/stack/postgres/postgres-process.ts"],
      entryNames: "[name]",
      outdir: "dist/cli",
      splitting: true,
    }),
  "containers/daemon": containerProgram("daemon"),
  "containers/executor": containerProgram("executor"),
  "containers/builder": containerProgram("builder"),
  "containers/agent": () =>
    bundle({
      ...FOR_NODE,
      plugins: [ZOD_IN_ENGLISH],
      entryPoints: ["containers/agent/main.ts"],
      outdir: "dist/containers/agent",
      // A new session waits while this is parsed.
      splitting: true,
      minify: true,
    }),
  sdk: library("sdk/workflow/index.ts", "dist/sdk/workflow.js", "dist/sdk/types"),
  client: library("sdk/client/index.ts", "dist/client/client.js", "dist/client/types"),
  testing: library("sdk/testing/index.ts", "dist/testing/testing.js", "dist/testing/types"),
};
