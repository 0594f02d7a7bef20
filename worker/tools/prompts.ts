// Skills as prompts. A skill is part of the program, so a caller has just those whose files it may read as documents.
import { posix } from "node:path";
import type { ContentBlock, GetPromptResult, ListPromptsResult, Prompt } from "@modelcontextprotocol/server";
import QuickLRU from "quick-lru";
import { SKILLS_FOLDER } from "../../core/agents/definition.ts";
import { Refusal, refuse } from "../../core/errors.ts";
import { cut } from "../../core/json.ts";
import { formatBytes, VALUE_MAX_BYTES } from "../../core/limits.ts";
import { type DocumentView, documents } from "../../core/operations/documents.ts";
import { type Call, invoke } from "../operations/invoke.ts";
import { textBlock } from "./answers.ts";
import { blockOf, contentsOf, pageOfDocuments } from "./documents.ts";
import { fillSkill, parseSkill, type Skill } from "./skill.ts";

const FOLDER = `${SKILLS_FOLDER}/`;
const SKILL_FILE = /^\.work\/skills\/(\w[\w-]{0,63})\/SKILL\.md$/;

/** Many clients ask for one page only, so it spans several pages of files, until it has this many. */
const PAGE_MIN_PROMPTS = 100;
const PAGE_MAX_READS = 10;

type About = Omit<Prompt, "name">;

const aboutByBlob = new QuickLRU<string, About>({ maxSize: 250 });

async function readSkill(call: Call, path: string): Promise<Skill & { digest: string }> {
  const { text, digest } = await invoke(documents.read, call, () => ({ path }));
  return { ...parseSkill(text), digest };
}

/** A skill that is not valid is listed with the reason, where its author will see it. */
async function aboutOf(call: Call, { path, digest }: DocumentView): Promise<About> {
  const known = aboutByBlob.get(`${call.projectId} ${digest}`);
  if (known) return known;
  try {
    const skill = await readSkill(call, path);
    // A part of a string would keep the whole file in memory.
    const about = structuredClone({ title: skill.title, description: skill.description, arguments: skill.arguments });
    aboutByBlob.set(`${call.projectId} ${skill.digest}`, about);
    return about;
  } catch (error) {
    if (!(error instanceof Refusal && ["invalid_input", "too_large"].includes(error.code))) throw error;
    return { description: error.message };
  }
}

export async function listPrompts(call: Call, from?: string): Promise<ListPromptsResult> {
  const prompts: Prompt[] = [];
  let cursor = from;
  for (let reads = 0; reads < PAGE_MAX_READS && prompts.length < PAGE_MIN_PROMPTS; reads++) {
    const page = await pageOfDocuments(call, { prefix: FOLDER, cursor });
    for (const file of page.items) {
      const name = SKILL_FILE.exec(file.path)?.[1];
      if (name) prompts.push({ name, ...(await aboutOf(call, file)) });
    }
    cursor = page.nextCursor ?? undefined;
    if (!cursor) break;
  }
  return { prompts, nextCursor: cursor };
}

async function attachmentsOf(call: Call, folder: string, { attachments }: Skill): Promise<ContentBlock[]> {
  const blocks: ContentBlock[] = [];
  let bytes = 0;
  for (const attachment of attachments) {
    const contents = await contentsOf(call, posix.resolve("/", folder, attachment).slice(1));
    bytes += "text" in contents ? Buffer.byteLength(contents.text) : Buffer.byteLength(contents.blob, "base64");
    if (bytes > VALUE_MAX_BYTES) refuse("too_large", `Its attachments come to over ${formatBytes(VALUE_MAX_BYTES)}.`);
    blocks.push(blockOf(contents));
  }
  return blocks;
}

export async function getPrompt(
  call: Call,
  name: string,
  given: Record<string, string> = {},
): Promise<GetPromptResult> {
  const folder = `${FOLDER}${name}/`;
  const path = `${folder}SKILL.md`;
  const files = SKILL_FILE.test(path) ? (await pageOfDocuments(call, { prefix: folder, limit: 2 })).items : [];
  const refuseUnknown = (): never =>
    refuse("not_found", `There is no prompt "${cut(name, 100)}" that you have access to.`);
  if (files.length === 0) refuseUnknown();
  const skill = await readSkill(call, path).catch((error) => {
    throw error instanceof Refusal && error.code === "not_found" ? refuseUnknown() : error;
  });
  const pointer = `This skill's other files are under ${folder}, and read_document gives them.`;
  const blocks = [
    textBlock(fillSkill(skill, given)),
    ...(await attachmentsOf(call, folder, skill)),
    ...(files.length > 1 ? [textBlock(pointer)] : []),
  ];
  return { description: skill.description, messages: blocks.map((content) => ({ role: "user", content })) };
}
