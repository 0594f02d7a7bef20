import type { z } from "zod";
import { cut, formatPath } from "./json.ts";

const ISSUES_MAX_SHOWN = 5;

type Issue = z.core.$ZodIssue;

/** A union fails as a whole. Its causes are in the option that came nearest, or else in all that were of no use. */
function causesOf(issue: Issue): Issue[] {
  if (issue.code === "invalid_key") return issue.issues.map((inner) => ({ ...inner, path: issue.path }));
  if (issue.code !== "invalid_union" || issue.errors.length === 0) return [issue];
  const near = issue.errors.filter((option) => option.some(({ path }) => path.length > 0));
  const distance = (option: Issue[]): number =>
    option.length + 100 * option.filter(({ code }) => code === "invalid_value").length;
  const [nearest] = near.sort((a, b) => distance(a) - distance(b));
  if (nearest) return nearest.flatMap((inner) => causesOf({ ...inner, path: [...issue.path, ...inner.path] }));
  const options = issue.errors
    .flat()
    .map(({ message }) => message.replace(/^Invalid \w+: expected |, received .*$/g, ""));
  return [{ ...issue, message: `expected ${[...new Set(options)].join(" or ")}` }];
}

/** Each with its place, as a path from `root`. */
export function describeIssues(issues: Issue[], root: string): string {
  return issues
    .slice(0, ISSUES_MAX_SHOWN)
    .flatMap(causesOf)
    .slice(0, ISSUES_MAX_SHOWN)
    .map(({ path, message }) => {
      const reason = message.replace(/^Invalid input: /, "").replace(/, received undefined$/, ", but it is missing");
      return `${formatPath(root, path) || "The request"}: ${cut(reason, 500)}`;
    })
    .join("; ");
}
