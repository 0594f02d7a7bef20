// Loads the bundle in a process of its own, to read the settings as the executor will see them.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import type { Readable } from "node:stream";
import { text } from "node:stream/consumers";
import { pathToFileURL } from "node:url";
import { transform } from "esbuild";
import { z } from "zod";
import { BUNDLE_ENTRY_PATH } from "../../core/bundle.ts";
import { formatDuration } from "../../core/duration.ts";
import { KIB } from "../../core/limits.ts";
import { bundlerProblems } from "./bundle.ts";
import { EVALUATOR_SCRIPT } from "./evaluator-script.ts";
import { BuildFailure, fail, type Place } from "./problems.ts";
import { isInstalled } from "./project.ts";
import type { SourceLocator } from "./source-locator.ts";

/** Code that takes longer to load fails the deploy. */
const LOAD_TIMEOUT_MS = 15_000;
/** How long a process that is out of time gets to print where it is. */
const INTERRUPT_GRACE_MS = 1000;
/** Only the end of what the process prints is kept. */
const STDERR_MAX_CHARACTERS = 16 * KIB;

const ADVICE = "Code outside a step runs at each deploy and each start of a sandbox, so move the work into a step.";

const declared = { options: z.unknown().optional(), origin: z.string() };
const Definitions = z.object({
  workflows: z.array(z.object({ name: z.string(), exportedFrom: z.string(), ...declared })),
  secrets: z.array(z.object(declared)),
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
  const frames = locator.frames(stack).filter((frame) => frame !== undefined);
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

/** Starts the process now, so that it is ready by the time that the bundle is. */
export function startEvaluator(root: string): (locator: SourceLocator) => Promise<Definitions> {
  const child = spawn(process.execPath, ["--trace-sigint", "--input-type=module", "--eval", EVALUATOR_SCRIPT], {
    cwd: root,
    stdio: ["pipe", "ignore", "pipe", "pipe"],
  });
  let stderr = "";
  child.stderr?.setEncoding("utf8").on("data", (chunk: string) => {
    stderr = (stderr + chunk).slice(-STDERR_MAX_CHARACTERS);
  });
  const ended = Promise.all([text(child.stdio[3] as Readable), once(child, "exit")]);

  return async (locator) => {
    const entryPath = join(root, BUNDLE_ENTRY_PATH);
    const interrupt = setTimeout(() => child.kill("SIGINT"), LOAD_TIMEOUT_MS);
    const kill = setTimeout(() => child.kill("SIGKILL"), LOAD_TIMEOUT_MS + INTERRUPT_GRACE_MS);
    child.stdin?.end(pathToFileURL(entryPath).href);
    const [output, [code, signal]] = await ended;
    clearTimeout(interrupt);
    clearTimeout(kill);

    if (child.killed) {
      const message = `The code did not finish loading within ${formatDuration(LOAD_TIMEOUT_MS)}.`;
      const place = blame(stderr, locator);
      return place ? fail(`${message} ${ADVICE}`, place) : failAtAwaits(entryPath, locator, message);
    }
    if (!output) {
      const cause = stderr.includes("out of memory") ? "ran out of memory" : `ended with ${signal ?? `status ${code}`}`;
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
  };
}
