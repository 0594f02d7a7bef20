import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { costOfMarkdown, MARKDOWN_MAX_COST } from "./markdown-cost.ts";

test.each([
  ["a manual", readFileSync("docs/architecture.md", "utf8").repeat(4)],
  ["a long list", "- **Order** [1001](orders.md) of `snake_case`\n".repeat(2000)],
  ["a long table", `| a | b |\n| - | - |\n${"| order_id | 2 |\n".repeat(3000)}`],
])("%s is parsed", (_, text) => expect(costOfMarkdown(text)).toBeLessThan(MARKDOWN_MAX_COST));

test.each([
  ["megabytes of prose", "Words.\n\n".repeat(500_000)],
  ["nested emphasis", "*a ".repeat(5000) + "a* ".repeat(5000)],
  ["a run of underscores", `${"_".repeat(20_000)}a${"_".repeat(20_000)}`],
  ["a table of missing cells", `${"|a".repeat(1000)}\r${"|-".repeat(1000)}\r${"a\r".repeat(1000)}`],
  ["nested quotes and lists", `${"> - ".repeat(500)}a`],
])("%s is not", (_, text) => expect(costOfMarkdown(text)).toBeGreaterThan(MARKDOWN_MAX_COST));
