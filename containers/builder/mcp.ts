import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { z } from "zod";
import { messageOf } from "../../core/errors.ts";
import type { WorkflowManifest } from "../../core/manifest.ts";
import { BUILT_IN_TOOL_NAMES, McpSettings, ToolName } from "../../core/mcp.ts";
import { describeIssue } from "../../core/options/workflow.ts";
import type { BuildProblem } from "../../core/protocol/build.ts";
import { fail } from "./problems.ts";

const PROJECT_JSON = ".work/project.json";

export function readMcpSettings(root: string): McpSettings | undefined {
  const path = join(root, PROJECT_JSON);
  if (!existsSync(path)) return undefined;
  const place = { file: PROJECT_JSON, line: 1 };
  let project: unknown;
  try {
    project = JSON.parse(new TextDecoder().decode(readFileSync(path)));
  } catch (error) {
    fail(`It is not valid JSON: ${messageOf(error)}`, place);
  }
  const { data, error } = z.object({ mcp: McpSettings.optional() }).safeParse(project);
  return error ? fail(error.issues.map(describeIssue).join(" "), place) : data.mcp;
}

export function findToolConflicts(
  workflows: Pick<WorkflowManifest, "name" | "file" | "line" | "triggers">[],
): BuildProblem[] {
  const problems: BuildProblem[] = [];
  const owners = new Map<string, string>(BUILT_IN_TOOL_NAMES.map((name) => [name, "a built-in tool"]));
  for (const { name, file, line, triggers } of workflows) {
    const report = (message: string): unknown => problems.push({ file, line, message });
    for (const { kind, config } of triggers) {
      if (kind !== "tool") continue;
      const tool = config.name ?? name;
      const invalid = ToolName.safeParse(tool).error?.issues[0]?.message;
      if (invalid) report(`${name} cannot be a tool's name, which ${invalid}. Give the tool trigger a name.`);
      // Some clients show a dash to their model as an underscore.
      const shown = tool.replaceAll("-", "_");
      if (owners.has(shown)) report(`The tool name "${tool}" is taken by ${owners.get(shown)}. Choose another name.`);
      else owners.set(shown, `${name} (${file}:${line})`);
    }
  }
  return problems;
}
