import { z } from "zod";
import { Manifest } from "../manifest.ts";

export const BuildProblem = z.object({
  /** From the project's root. Absent for a problem of the whole project. */
  file: z.string().optional(),
  line: z.int().optional(),
  column: z.int().optional(),
  message: z.string(),
});
export type BuildProblem = z.infer<typeof BuildProblem>;

export const BuildResult = z.discriminatedUnion("status", [
  z.object({
    status: z.literal("built"),
    manifest: Manifest,
    /** SHA-256 of the bundle, in hex. */
    bundleHash: z.hash("sha256"),
    /** `StoredGraphs` as JSON. It is checked when it is read, since a fault in it must not fail a deploy. */
    graphs: z.string().optional(),
  }),
  z.object({ status: z.literal("failed"), problems: z.array(BuildProblem).min(1) }),
]);
export type BuildResult = z.infer<typeof BuildResult>;

export function formatProblem({ file, line, column, message }: BuildProblem): string {
  const place = [file, line, column].filter((part) => part !== undefined).join(":");
  return place ? `${place}: ${message}` : message;
}
