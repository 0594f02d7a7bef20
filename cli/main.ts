// The `foldwork` command. It runs when it is imported.
import { z } from "zod";
import { messageOf, Refusal } from "../core/errors.ts";
import { BuildProblem, formatProblem } from "../core/protocol/build.ts";
import { notice } from "./output.ts";
import { program } from "./program.ts";

const BuildDetails = z.object({ problems: z.array(BuildProblem) });

function formatFailure(error: unknown): string {
  if (program.opts().json) {
    return JSON.stringify({
      error: error instanceof Refusal ? error : { code: "internal", message: messageOf(error) },
    });
  }
  const problems = error instanceof Refusal && BuildDetails.safeParse(error.details).data?.problems;
  if (!problems) return `error: ${messageOf(error)}`;
  const advice = "error: The build failed, so the live deployment is unchanged. Fix the above and deploy again.";
  return [...problems.map(formatProblem), advice].join("\n");
}

// The reader has had enough, as in `foldwork logs | head`.
process.stdout.on("error", (error: NodeJS.ErrnoException) => {
  if (error.code !== "EPIPE") throw error;
  process.exit();
});

try {
  await program.parseAsync();
} catch (error) {
  notice(formatFailure(error));
  process.exitCode = 1;
}
