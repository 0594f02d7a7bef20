// What came of loading the bundle: its definitions, or the line at which it went wrong.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { transform } from "esbuild";
import { z } from "zod";
import { BUNDLE_ENTRY_PATH } from "../../core/bundle.ts";
import { formatDuration } from "../../core/duration.ts";
import { bundlerProblems } from "./bundle.ts";
import { type Evaluation, LOAD_TIMEOUT_MS } from "./evaluator.ts";
import { BuildFailure, fail, type Place } from "./problems.ts";
import { isInstalled } from "./project.ts";
import type { SourceLocator } from "./source-locator.ts";

const ADVICE = "Code outside a step runs at each deploy and each start of a sandbox, so move the work into a step.";

const declared = { options: z.unknown().optional(), origin: z.string() };
const Definitions = z.object({
  workflows: z.array(z.object({ name: z.string(), exportedFrom: z.string(), ...declared })),
  triggerKinds: z.array(z.object({ exportName: z.string(), file: z.string(), ...declared })),
  secrets: z.array(z.object(declared)),
  batchSteps: z.array(z.object(declared)),
});
export type Definitions = z.infer<typeof Definitions>;

const Report = z.discriminatedUnion("status", [
  z.object({ status: z.literal("loaded"), definitions: Definitions }),
  z.object({ status: z.literal("threw"), message: z.string(), stack: z.string() }),
  z.object({ status: z.literal("exited"), stack: z.string() }),
  z.object({ status: z.literal("stalled") }),
]);

/** The author's own line if the stack has one, and else a package's. */
function blame(stack: string, locator: SourceLocator): Place | undefined {
  // An import that cannot be linked has no frame of its own. Node puts its place above the message.
  const frames = locator.frames(stack.replace(/^file:.+:\d+$/m, "  at $&:1")).filter((frame) => frame !== undefined);
  return frames.find(({ file }) => !isInstalled(file)) ?? frames[0];
}

/** A wait leaves no stack. The bundler lists the top-level awaits when it is told that there may be none. */
async function failAtAwaits(entryPath: string, locator: SourceLocator, message: string): Promise<never> {
  const options = { supported: { "top-level-await": false }, logLevel: "silent" } as const;
  const awaits = await transform(readFileSync(entryPath), options).then(() => [], bundlerProblems);
  const places = awaits.map(({ line = 0, column = 0 }) => locator.placeInEntry(line, column)).filter(Boolean);
  if (places.length === 0) fail(`${message} ${ADVICE}`);
  throw new BuildFailure(
    places.map((place) => ({ ...place, message: `${message} It may be waiting here. ${ADVICE}` })),
  );
}

export async function readDefinitions(
  root: string,
  evaluation: Evaluation,
  locator: SourceLocator,
): Promise<Definitions> {
  const { output, stderr, ending, timedOut } = evaluation;
  const entryPath = join(root, BUNDLE_ENTRY_PATH);
  if (timedOut) {
    const message = `The code did not finish loading within ${formatDuration(LOAD_TIMEOUT_MS)}.`;
    const place = blame(stderr, locator);
    return place ? fail(`${message} ${ADVICE}`, place) : failAtAwaits(entryPath, locator, message);
  }
  if (!output) {
    const cause = stderr.includes("out of memory") ? "ran out of memory" : `ended with ${ending}`;
    fail(`The process ${cause} while the code was loading. ${ADVICE}`);
  }
  const report = Report.parse(JSON.parse(output));
  switch (report.status) {
    case "loaded":
      return report.definitions;
    case "threw":
      return fail(`Loading the code threw ${report.message}`, blame(report.stack, locator));
    case "exited":
      return fail("The code calls process.exit as it loads. Remove the call.", blame(report.stack, locator));
    case "stalled":
      return failAtAwaits(entryPath, locator, "The code never finishes loading: it awaits what nothing will settle.");
  }
}
