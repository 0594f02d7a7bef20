// The agents of a commit: their definitions, their personas and their skills.
import {
  AGENT_MAX_BYTES,
  AGENTS_FOLDER,
  AGENTS_MAX_COUNT,
  type AgentFile,
  PERSONA_MAX_BYTES,
  parseAgentFile,
  SKILL_NAME,
  SKILLS_FOLDER,
  SKILLS_MAX_COUNT,
} from "../../core/agents/definition.ts";
import { formatBytes, KIB, MIB } from "../../core/limits.ts";
import { decodeSaved } from "../../core/saved-files.ts";
import { findEntry } from "./files.ts";
import { EXECUTABLE_MODE, FILE_MODE, fromByteString, idOf, isDirectory, type TreeEntry } from "./format/tree.ts";
import type { ObjectStore, StoredCommit } from "./object-store.ts";

/** A larger skill is not offered. */
const SKILL_MAX_BYTES = MIB;
/** Holds the longest front matter. */
const SKILL_HEAD_CHARACTERS = 9 * KIB;

export interface AgentSources {
  commitSha: string | null;
  /** Absent where there is no such file. */
  file?: AgentFile;
  persona: string;
  /** The start of each SKILL.md that it may use, by the skill's name. */
  skills: [name: string, head: string][];
}

type Folder = Map<string, TreeEntry>;

async function folderOf(objects: ObjectStore, id: string | undefined): Promise<Folder> {
  return new Map((id ? await objects.tree(id) : []).map((entry) => [fromByteString(entry.name), entry]));
}

async function folderAt(objects: ObjectStore, commit: StoredCommit | undefined, path: string): Promise<Folder> {
  const found = commit && (await findEntry(objects, commit, path));
  return folderOf(objects, found?.isDirectory ? found.id : undefined);
}

function faultOf(objects: ObjectStore, entry: TreeEntry, maxBytes: number): string | undefined {
  if (entry.mode !== FILE_MODE && entry.mode !== EXECUTABLE_MODE) return "is not a plain file";
  return Number(objects.about(idOf(entry))?.size) > maxBytes ? `is larger than ${formatBytes(maxBytes)}` : undefined;
}

async function textOf(
  objects: ObjectStore,
  entry: TreeEntry,
  maxBytes: number,
): Promise<{ text?: string; fault?: string }> {
  const fault = faultOf(objects, entry, maxBytes);
  if (fault) return { fault };
  const bytes = await objects.content(idOf(entry));
  try {
    return { text: decodeSaved(bytes).replaceAll("\r\n", "\n") };
  } catch {
    return { fault: "is not text in UTF-8" };
  }
}

const definitionsIn = (folder: Folder): string[] =>
  [...folder].flatMap(([name, entry]) => (/\.json$/i.test(name) && !isDirectory(entry) ? name : []));

async function readAgent(
  objects: ObjectStore,
  folder: Folder,
  name: string,
  index: number,
): Promise<{ file: AgentFile; persona: string }> {
  const slug = name.replace(/\.json$/, "");
  const invalid = (problem: string): { file: AgentFile; persona: string } => ({ file: { slug, problem }, persona: "" });
  if (index >= AGENTS_MAX_COUNT) return invalid(`A project has at most ${AGENTS_MAX_COUNT} agents.`);
  const entry = folder.get(name) as TreeEntry;
  const fault = faultOf(objects, entry, AGENT_MAX_BYTES);
  if (fault) return invalid(`It ${fault}.`);
  const personaEntry = folder.get(`${slug}.md`);
  const persona = personaEntry && (await textOf(objects, personaEntry, PERSONA_MAX_BYTES));
  if (persona?.fault) return invalid(`Its persona, ${slug}.md, ${persona.fault}.`);
  return { file: parseAgentFile(name, await objects.content(idOf(entry))), persona: persona?.text ?? "" };
}

export async function readAgentFiles(objects: ObjectStore, commit: StoredCommit | undefined): Promise<AgentFile[]> {
  const folder = await folderAt(objects, commit, AGENTS_FOLDER);
  const files: AgentFile[] = [];
  for (const [index, name] of definitionsIn(folder).entries())
    files.push((await readAgent(objects, folder, name, index)).file);
  return files;
}

async function readSkills(
  objects: ObjectStore,
  commit: StoredCommit | undefined,
  names: string[] | undefined,
): Promise<AgentSources["skills"]> {
  const folders = [...(await folderAt(objects, commit, SKILLS_FOLDER))].filter(
    ([name, entry]) => isDirectory(entry) && SKILL_NAME.test(name) && (names?.includes(name) ?? true),
  );
  const skills: AgentSources["skills"] = [];
  for (const [name, folder] of folders.slice(0, SKILLS_MAX_COUNT)) {
    const entry = (await folderOf(objects, idOf(folder))).get("SKILL.md");
    const text = entry && (await textOf(objects, entry, SKILL_MAX_BYTES)).text;
    // A part of a string would keep the whole file in memory.
    if (text) skills.push([name, structuredClone(text.slice(0, SKILL_HEAD_CHARACTERS))]);
  }
  return skills;
}

/** Undefined if the caller has them already. */
export async function readAgentSources(
  objects: ObjectStore,
  commit: StoredCommit | undefined,
  slug: string,
  knownSha: string | null | undefined,
): Promise<AgentSources | undefined> {
  const commitSha = commit?.id ?? null;
  if (commitSha === knownSha) return undefined;
  const folder = await folderAt(objects, commit, AGENTS_FOLDER);
  const index = definitionsIn(folder).indexOf(`${slug}.json`);
  const { file, persona = "" } = index < 0 ? {} : await readAgent(objects, folder, `${slug}.json`, index);
  return { commitSha, file, persona, skills: await readSkills(objects, commit, file?.definition?.skills) };
}
