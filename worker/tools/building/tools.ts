// The tools of /mcp: the main operations by name, and three through which a model finds and calls the rest.
import { isUtf8 } from "node:buffer";
import { z } from "zod";
import { describeNeed } from "../../../core/access/need.ts";
import { invariant, refuse } from "../../../core/errors.ts";
import { formatBytes, VALUE_MAX_BYTES } from "../../../core/limits.ts";
import type { Contract } from "../../../core/operations/contract.ts";
import { files } from "../../../core/operations/files.ts";
import { WaitMs } from "../../../core/operations/runs.ts";
import type { Hints } from "../../../core/operations/triggers.ts";
import { schemaOf } from "../../http/openapi.ts";
import { Offset, partOfText, structured, textBlock } from "../answers.ts";
import { type BuiltInTool, builtIn, READS } from "../built-in.ts";
import { WAIT_DEFAULT_MS, WAIT_LONGEST_MS } from "../protocol.ts";
import { CONTRACTS, callOperation, invokeAsBuilder, whyWithheld } from "./catalog.ts";
import { GUIDE } from "./guide.ts";
import { builderOf } from "./reach.ts";

const MATCHES_MAX_COUNT = 5;

const CHANGES: Hints = { readOnly: false, destructive: true, idempotent: false, openWorld: true };

const waitMs = WaitMs.default(WAIT_DEFAULT_MS).describe(`How long to wait for its end, up to ${WAIT_LONGEST_MS}`);

function toolOf(name: string, title: string, advice = "", hints: Partial<Hints> = {}): BuiltInTool {
  const contract = CONTRACTS.get(name);
  invariant(contract, `there is no operation ${name}`);
  return {
    title,
    description: `${contract.summary}. ${advice}`.trim(),
    hints: { ...(contract.method === "GET" ? READS : CHANGES), ...hints },
    need: contract.permission,
    input: name === "runs.start" ? contract.input.extend({ waitMs }) : contract.input,
    run: (input, call, context) => callOperation(name, input, call, context),
  };
}

const readFile = builtIn({
  title: "Read a file",
  description: "Read a text file of a project. A long one comes in parts.",
  hints: READS,
  need: files.read.permission,
  input: files.read.input.extend({ offset: Offset }),
  async run({ offset, ...fields }, call) {
    const chunks: Uint8Array[] = [];
    let size = 0;
    for await (const chunk of (await invokeAsBuilder(files.read, call, fields)) as ReadableStream<Uint8Array>) {
      size += chunk.length;
      if (size > VALUE_MAX_BYTES) refuse("too_large", `It is over ${formatBytes(VALUE_MAX_BYTES)}. Read it with git.`);
      chunks.push(chunk);
    }
    const bytes = Buffer.concat(chunks);
    if (!isUtf8(bytes)) refuse("invalid_input", `It is not text in UTF-8, and has ${formatBytes(size)}.`);
    return partOfText(bytes.toString(), offset);
  },
});

/** A word counts most in the name, and a plural finds its singular. */
function scoreOf(query: string, name: string, { summary }: Contract): number {
  if (query === name) return Number.MAX_SAFE_INTEGER;
  const words = query.toLowerCase().match(/[a-z]{3,}/g) ?? [];
  const hits = (text: string): number =>
    words.filter((word) => text.toLowerCase().includes(word.replace(/s$/, ""))).length;
  return 3 * hits(name) + hits(summary);
}

function describeOperation(name: string, contract: Contract): object {
  const withheld = whyWithheld(name, contract);
  const about = { operation: name, summary: contract.summary };
  if (withheld) return { ...about, withheld };
  const tool = contract.method === "GET" ? "read_operation" : "call_operation";
  return { ...about, tool, needs: describeNeed(contract.permission), arguments: schemaOf(contract.input, "input") };
}

const findOperations = builtIn({
  title: "Find operations",
  description:
    "Find what else Foldwork can do: branches, drafts, documents, signals, retries, roles, enabling and more. With a query it gives the best matches and their arguments; with none, the names of all operations.",
  hints: READS,
  need: "anyone",
  input: z.strictObject({ query: z.string().max(200).optional().describe("A few words, or an operation's name") }),
  async run({ query }, call) {
    const builder = await builderOf(call);
    const held = [...CONTRACTS].filter(([, contract]) => builder.holds(contract.permission));
    if (!query) return structured({ names: held.filter((entry) => !whyWithheld(...entry)).map(([name]) => name) });
    const matches = held
      .map(([name, contract]) => ({ name, contract, score: scoreOf(query, name, contract) }))
      .filter(({ score }) => score > 0)
      .sort((one, other) => other.score - one.score || one.name.length - other.name.length)
      .slice(0, CONTRACTS.has(query) ? 1 : MATCHES_MAX_COUNT);
    return structured({ matches: matches.map(({ name, contract }) => describeOperation(name, contract)) });
  },
});

const OperationCall = z.strictObject({
  operation: z.string().max(100).describe("Its name, from find_operations"),
  arguments: z.looseObject({}).default({}),
});

/** Apart from the other, so that a user can let a model read without being asked each time. */
const readOperation = builtIn({
  title: "Call an operation that reads",
  description: "Call any operation that changes nothing. find_operations gives their names and arguments.",
  hints: { ...READS, openWorld: true },
  need: "anyone",
  input: OperationCall,
  async run({ operation, arguments: fields }, call, context) {
    if ((CONTRACTS.get(operation)?.method ?? "GET") !== "GET")
      refuse("invalid_request", `${operation} makes a change. Use call_operation.`);
    return callOperation(operation, fields, call, context);
  },
});

const callAnyOperation = builtIn({
  title: "Call an operation",
  description: "Call any operation that makes a change. find_operations gives their names and arguments.",
  hints: CHANGES,
  need: "anyone",
  input: OperationCall,
  run: ({ operation, arguments: fields }, call, context) => callOperation(operation, fields, call, context),
});

const readGuide = builtIn({
  title: "Read the guide",
  description: "How to write workflows, tools, webhooks and roles. Read it before you write or change one.",
  hints: READS,
  need: "anyone",
  input: z.strictObject({}),
  run: async () => ({ content: [textBlock(GUIDE)] }),
});

export const BUILDING_TOOLS: Record<string, BuiltInTool> = {
  read_guide: readGuide,
  list_projects: toolOf("projects.list", "List projects"),
  create_project: toolOf("projects.create", "Create a project", "", { destructive: false, openWorld: false }),
  list_files: toolOf("files.list", "List files"),
  read_file: readFile,
  search_files: toolOf("history.search", "Search files"),
  commit_files: toolOf("commits.create", "Commit files", "`files` maps each path to its whole new text, or to null."),
  deploy: toolOf("deployments.create", "Deploy", "A failed build names each file and line, and changes nothing."),
  list_workflows: toolOf("workflows.list", "List workflows"),
  start_run: toolOf("runs.start", "Start a run"),
  get_run: toolOf("runs.get", "Get a run"),
  list_runs: toolOf("runs.list", "List runs"),
  get_run_logs: toolOf("runs.logs", "Read a run's log"),
  find_operations: findOperations,
  read_operation: readOperation,
  call_operation: callAnyOperation,
};
