// The built-in agent's tools. Each gives the text of its result, or throws what the model should be told.
import { existsSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { z } from "zod";
import { cut } from "../../../core/json.ts";
import type { Item } from "../../../core/sessions/items.ts";
import type { Commands } from "../commands.ts";
import type { TurnHost } from "../harness.ts";
import { WHOLE_TEXT_MAX_CHARACTERS } from "../items.ts";
import type { Guidance } from "./guidance.ts";
import { NEW_FILE, readTextFile, replaceIn, withEndingsOf, writeTextFile } from "./text-file.ts";

/** Of a longer result the model gets the start and the end. */
export const RESULT_MAX_CHARACTERS = 30_000;
const LINE_MAX_CHARACTERS = 2000;
const SEARCH_TIMEOUT_MS = 60_000;

export interface ToolContext {
  workspace: string;
  commands: Commands;
  guidance: Guidance;
  host: TurnHost;
  onOutput(text: string): void;
}

export interface Tool<Input = unknown> {
  description: string;
  input: z.ZodType<Input>;
  /** What the model is shown in place of `input`, where another checks it. */
  inputSchema?: Record<string, unknown>;
  itemType: Item["type"];
  /** "outside": it may do what a lost sandbox does not undo. */
  changes: "nothing" | "files" | "outside";
  title?(input: Input): string;
  run(input: Input, context: ToolContext): Promise<string>;
}

const define = <Input>(tool: Tool<Input>): Tool => tool;

const Path = z.string().min(1).describe("Absolute, or from the workspace's root");

/** Of too much output it keeps the start and the end, where a failure is told. */
async function execute(
  argv: string[],
  timeoutMs: number,
  { commands, workspace, host, onOutput }: ToolContext,
): Promise<{ output: string; failure: string | undefined }> {
  let [start, end, count] = ["", "", 0];
  const failure = await commands.run(argv, {
    cwd: workspace,
    timeoutMs,
    signal: host.signal,
    onOutput(text) {
      onOutput(text);
      count += text.length;
      if (start.length < WHOLE_TEXT_MAX_CHARACTERS) start += text;
      else end = (end + text).slice(-RESULT_MAX_CHARACTERS);
    },
  });
  const lost = count - start.length - end.length;
  return { output: lost > 0 ? `${start}\n… (${lost} characters were not kept)\n${end}` : start + end, failure };
}

const read = define({
  description: "Reads a text file, with its lines numbered. The numbers are not part of the file.",
  input: z.object({
    path: Path,
    offset: z.int().min(1).default(1).describe("The first line"),
    limit: z.int().min(1).default(2000).describe("How many lines"),
  }),
  itemType: "tool_call",
  changes: "nothing",
  async run({ path, offset, limit }, { workspace, guidance }) {
    const { text } = await readTextFile(resolve(workspace, path));
    const lines = text ? text.replace(/\r?\n$/, "").split(/\r?\n/) : [];
    const guide = await guidance.of(dirname(resolve(workspace, path)));
    let [shown, next] = ["", offset];
    for (const line of lines.slice(offset - 1, offset - 1 + limit)) {
      if (shown && shown.length + guide.length > RESULT_MAX_CHARACTERS - 2 * LINE_MAX_CHARACTERS) break;
      shown += `${next++}\t${cut(line, LINE_MAX_CHARACTERS)}\n`;
    }
    if (next <= lines.length) shown += `It has ${lines.length} lines. Go on from offset ${next}.`;
    return (shown || `It has ${lines.length} lines.`) + guide;
  },
});

const write = define({
  description: "Creates a file with its folders, or replaces all of one. To change a part, use edit.",
  input: z.object({ path: Path, content: z.string() }),
  itemType: "file_change",
  changes: "files",
  title: ({ path }) => path,
  async run({ path, content }, { workspace }) {
    const whole = resolve(workspace, path);
    const file = existsSync(whole) ? await readTextFile(whole) : NEW_FILE;
    await writeTextFile(whole, { ...file, text: withEndingsOf(file.text, content) });
    return `${file === NEW_FILE ? "Created" : "Replaced"} ${path}.`;
  },
});

const edit = define({
  description: "Replaces text in a file. oldText must match exactly, and only once unless replaceAll is set.",
  input: z.object({
    path: Path,
    oldText: z.string().min(1),
    newText: z.string(),
    replaceAll: z.boolean().default(false),
  }),
  itemType: "file_change",
  changes: "files",
  title: ({ path }) => path,
  async run({ path, oldText, newText, replaceAll }, { workspace }) {
    const whole = resolve(workspace, path);
    const file = await readTextFile(whole);
    await writeTextFile(whole, { ...file, text: replaceIn(file.text, oldText, newText, replaceAll) });
    return `Edited ${path}.`;
  },
});

const shell = define({
  description:
    "Runs a command in a new bash at the workspace's root, with no input, and gives its output. " +
    "A process that it leaves in the background may not outlive the turn. Of the network, only npm's registry is reachable.",
  input: z.object({ command: z.string().min(1), timeoutSeconds: z.int().min(1).max(3600).default(120) }),
  itemType: "command",
  changes: "outside",
  title: ({ command }) => command,
  async run({ command, timeoutSeconds }, context) {
    const { output, failure } = await execute(["bash", "-c", command], timeoutSeconds * 1000, context);
    if (failure) throw new Error(output ? `${output}\n${failure}` : failure);
    return output;
  },
});

const search = define({
  description: "Finds the lines that match a pattern or, with none, lists files. It leaves out what git ignores.",
  input: z.object({
    pattern: z.string().optional().describe("A Perl regular expression"),
    path: z.string().optional().describe('A folder, a file or a glob such as "*.ts", in which * also matches /'),
    ignoreCase: z.boolean().default(false),
  }),
  itemType: "tool_call",
  changes: "nothing",
  async run({ pattern, path, ignoreCase }, context) {
    const args = pattern
      ? ["grep", "--untracked", "-InP", ...(ignoreCase ? ["-i"] : []), "-e", pattern]
      : ["ls-files", "--cached", "--others", "--exclude-standard"];
    const argv = ["git", "-c", "core.quotePath=false", ...args, "--", path || "."];
    const { output, failure } = await execute(argv, SEARCH_TIMEOUT_MS, { ...context, onOutput: () => {} });
    // Finding nothing is a failure to git, and its only silent one.
    if (failure && (output || failure !== "Exit code 1.")) throw new Error(`${output}${failure}`);
    return output.replace(/.+/g, (line) => cut(line, LINE_MAX_CHARACTERS)) || "Nothing was found.";
  },
});

export function toolsOf(isReadOnly: boolean): Map<string, Tool> {
  const all = Object.entries({ read, write, edit, shell, search });
  return new Map(all.filter(([, { changes }]) => !isReadOnly || changes === "nothing"));
}
