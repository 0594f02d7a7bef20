import { z } from "zod";
import { messageOf, Refusal } from "../core/errors.ts";
import { BuildProblem, formatProblem } from "../core/protocol/build.ts";

const BuildDetails = z.object({ problems: z.array(BuildProblem) });

export function formatFailure(error: unknown, { json }: { json?: boolean }): string {
  if (json) {
    return JSON.stringify({
      error: error instanceof Refusal ? error : { code: "internal", message: messageOf(error) },
    });
  }
  const problems = error instanceof Refusal && BuildDetails.safeParse(error.details).data?.problems;
  if (!problems) return `error: ${messageOf(error)}`;
  const advice = "error: The build failed, so the live deployment is unchanged. Fix the above and deploy again.";
  return [...problems.map(formatProblem), advice].join("\n");
}
