import { z } from "zod";

/** From the most lenient to the strictest. */
const VERDICTS = ["allow", "ask", "deny"] as const;
export const Verdict = z.enum(VERDICTS);
export type Verdict = z.infer<typeof Verdict>;

export const ToolPolicy = z.strictObject({
  default: Verdict.default("allow"),
  tools: z.record(z.string().min(1).max(200), Verdict).default({}),
});
export type ToolPolicy = z.infer<typeof ToolPolicy>;

/** The strictest wins. With no `tool`, it is the verdict on one that no policy names. */
export function verdictOf(policies: ToolPolicy[], tool?: string): Verdict {
  const verdicts = policies.map((policy) =>
    tool !== undefined && Object.hasOwn(policy.tools, tool) ? policy.tools[tool] : policy.default,
  );
  return VERDICTS.findLast((verdict) => verdicts.includes(verdict)) ?? "allow";
}

export function isAsStrict(policies: ToolPolicy[], than: ToolPolicy[]): boolean {
  const tools = [undefined, ...[...policies, ...than].flatMap((policy) => Object.keys(policy.tools))];
  return tools.every((tool) => VERDICTS.indexOf(verdictOf(policies, tool)) >= VERDICTS.indexOf(verdictOf(than, tool)));
}
