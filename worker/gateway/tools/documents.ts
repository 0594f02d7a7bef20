import { z } from "zod";
import { DocumentPath, isStored } from "../../../core/documents/paths.ts";
import { Refusal, refuse } from "../../../core/errors.ts";
import { sha256Hex } from "../../../core/ids.ts";
import { type DocumentView, documents } from "../../../core/operations/documents.ts";
import type { Requirement } from "../../../core/sessions/approvals.ts";
import { checkNeeds } from "../../access/requirements.ts";
import { invoke } from "../../operations/invoke.ts";
import { bounded } from "../../tools/answers.ts";
import * as served from "../../tools/documents.ts";
import { permit } from "./ask.ts";
import { defineTool } from "./define.ts";
import type { AgentTool, ToolCall } from "./tool.ts";

/** As a project's own MCP endpoint has it. */
function reading(name: string, { description, input, run }: typeof served.readDocument): AgentTool {
  return defineTool({
    name,
    description,
    input,
    isReadOnly: true,
    run: (given, call) => run(given, call.operations, call.request),
  });
}

export const listDocuments = reading("list_documents", served.listDocuments);
export const readDocument = reading("read_document", served.readDocument);
export const searchDocuments = reading("search_documents", served.searchDocuments);

const needsOf = (path: string): Requirement[] => [{ need: "documents:write", path }];

/** The version that a change replaces, and that its approval is bound to. */
async function latestOf(path: string, call: ToolCall): Promise<DocumentView | undefined> {
  if (!isStored(path)) refuse("invalid_request", "Documents are under store/. Change other files in your workspace.");
  await checkNeeds(needsOf(path), call.principal, call.project);
  try {
    const { items } = await invoke(documents.history, call.operations, () => ({ path, limit: 1 }));
    return items.find(({ isDeleted }) => !isDeleted);
  } catch (error) {
    if (error instanceof Refusal && error.code === "not_found") return undefined;
    throw error;
  }
}

export const writeDocument = defineTool({
  name: "write_document",
  description:
    "Creates or replaces a text document under store/, which is live at once and is no part of your workspace. A person may have to approve it.",
  isReadOnly: false,
  isIdempotent: true,
  input: z.strictObject({ path: DocumentPath, text: z.string() }),
  async run({ path, text }, call) {
    const latest = await latestOf(path, call);
    if (latest?.digest === sha256Hex(text)) return bounded({ path, version: latest.version });
    const what = latest ? `Replace version ${latest.version} of` : "Create";
    await permit(call, `${what} the document ${JSON.stringify(path)} with this text:\n\n${text}`, needsOf(path));
    const ifVersion = latest?.version ?? 0;
    const { version } = await invoke(documents.write, call.operations, () => ({ path, text, ifVersion }));
    return bounded({ path, version });
  },
});

export const deleteDocument = defineTool({
  name: "delete_document",
  description: "Deletes a document under store/. Its earlier versions are kept. A person may have to approve it.",
  isReadOnly: false,
  isIdempotent: true,
  input: z.strictObject({ path: DocumentPath }),
  async run({ path }, call) {
    const ifVersion = (await latestOf(path, call))?.version;
    if (!ifVersion) return bounded({ path, outcome: "There is no such document now." });
    await permit(call, `Delete the document ${JSON.stringify(path)}, which is at version ${ifVersion}.`, needsOf(path));
    await invoke(documents.delete, call.operations, () => ({ path, ifVersion }));
    return bounded({ path, outcome: "It is deleted." });
  },
});
