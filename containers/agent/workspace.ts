// A session's files. The agent has an ordinary shallow clone, to do with as it likes. Checkpoints are made in another
// repository, beside it: each holds the files as they are, whatever the agent has committed, checked out or configured.
import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { copyFile, mkdir, readdir, rm, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import type { z } from "zod";
import { ROLES_FOLDER } from "../../core/access/role.ts";
import { SEEDED_SKILLS_FOLDER } from "../../core/agents/workspace.ts";
import { EMPTY_TREE_ID } from "../../core/git-objects.ts";
import { cut } from "../../core/json.ts";
import type { ChangedFile } from "../../core/protocol/agent.ts";
import { AGENT_IDENTITY, type Git, GitError, gitAt, joinRecords, splitRecords, statusesOf, toText } from "./git.ts";
import { type Lineage, lineageOf } from "./lineage.ts";
import { type LeftOut, stageFiles } from "./staging.ts";

const CHANGED_FILES_MAX_COUNT = 1000;
const NAMED_FILES_MAX_COUNT = 10;
/** Enough for a Worker that is being deployed. */
const RETRY_DELAYS_MS = [200, 1000, 3000];

const IGNORED = "node_modules/\n";
/** A checkpoint holds the very bytes. */
const NO_CONVERSION = "* -text -filter -ident -working-tree-encoding\n";

/** What the server may refuse a commit for, and git itself lets through. */
const isRole = (path: string): boolean => `${path}/`.startsWith(`${ROLES_FOLDER}/`);
const isInOddFolder = (path: string): boolean => /(^|[/\\])(\.git(attributes|modules)|g[^/]*~\d)[^/]*\//i.test(path);
const ODD_FOLDER = "Git needs that folder's name for a file of its own.";

export interface WorkspaceSetting {
  /** Where the agent works. */
  folder: string;
  /** Outside `folder`, and for this alone. */
  checkpointsFolder: string;
  /** The relay, as a harness gets it. */
  gatewayUrl: string;
  gatewayKey: string;
}

export interface Checkpoint {
  /** The server has it. It is the one before if nothing has changed. */
  sha: string | null;
  /** What could not be saved and why, for the person. The same is said only once. */
  notice?: string;
}

class PushRefused extends Error {}

function noticeOf(leftOut: LeftOut[]): string[] {
  return Array.from(
    Map.groupBy(leftOut, ({ reason }) => reason),
    ([reason, files]) => {
      const names = files.slice(0, NAMED_FILES_MAX_COUNT).map(({ path }) => cut(toText(path), 200));
      const more = files.length > names.length ? ` and ${files.length - names.length} more` : "";
      return `Not saved: ${names.join(", ")}${more}. ${reason}`;
    },
  );
}

async function withRetries<Value>(work: () => Promise<Value>): Promise<Value> {
  for (const delayMs of RETRY_DELAYS_MS) {
    try {
      return await work();
    } catch (error) {
      if (error instanceof PushRefused || /error: 40[13]|Authentication failed|remote error/.test(String(error)))
        throw error;
      await sleep(delayMs);
    }
  }
  return work();
}

async function write(path: string, text: string): Promise<void> {
  await mkdir(dirname(path), { recursive: true });
  await writeFile(path, text);
}

async function empty(folder: string): Promise<void> {
  await mkdir(folder, { recursive: true });
  const names = await readdir(folder);
  // Some tools leave folders that cannot be written to.
  if (names.length > 0) await promisify(execFile)("chmod", ["-R", "u+rwX", folder]).catch(() => {});
  for (const name of names) await rm(join(folder, name), { recursive: true, force: true, maxRetries: 3 });
}

/** Its calls take turns. */
export class Workspace {
  readonly #setting: WorkspaceSetting;
  readonly #git: Git;
  #turn: Promise<unknown> = Promise.resolve();
  #branch = "";
  /** The last checkpoint. Undefined until the files are in place. */
  #sha: string | null | undefined;
  #treeId = EMPTY_TREE_ID;
  #isIndexSaved = true;
  #startSha: string | null = null;
  #merges: Lineage["merges"] = [];
  readonly #said = new Set<string>();

  constructor(setting: WorkspaceSetting) {
    this.#setting = setting;
    this.#git = gitAt(setting.checkpointsFolder, setting.folder);
  }

  /** Does nothing if that is the last checkpoint and none has failed since. Otherwise all else goes, even ignored files. */
  goTo(sha: string | null, branch: string): Promise<void> {
    return this.#inTurn(async () => {
      if (sha === this.#sha && branch === this.#branch && this.#isIndexSaved) return;
      const { folder, checkpointsFolder } = this.#setting;
      this.#sha = undefined;
      this.#startSha = sha;
      this.#merges = [];
      this.#branch = branch;
      await empty(folder);
      await this.#create(checkpointsFolder);
      await write(join(checkpointsFolder, "info/attributes"), NO_CONVERSION);
      await rm(join(checkpointsFolder, "index"), { force: true });
      await Promise.all([sha && this.#checkOut(sha), this.#placeSkills()]);
      this.#treeId = sha ? (await this.#git(["rev-parse", `${sha}^{tree}`])).trim() : EMPTY_TREE_ID;
      await this.#giveClone(sha);
      this.#isIndexSaved = true;
      this.#said.clear();
      this.#sha = sha;
    });
  }

  /** Throws if the server took nothing. The files stay, and the next checkpoint has them. */
  checkpoint(message: string): Promise<Checkpoint> {
    return this.#inTurn(async () => {
      if (this.#sha === undefined) throw new Error("The workspace is not in place, so it cannot be saved.");
      const wasSaved = this.#isIndexSaved;
      this.#isIndexSaved = false;
      await mkdir(this.#setting.folder, { recursive: true });
      const leftOut = await stageFiles(this.#git, this.#setting.folder);
      const lineage = await lineageOf(
        this.#setting.folder,
        { parentId: this.#sha, merges: this.#merges },
        this.#startSha,
        (id) => this.#fetch(id),
      );
      const mayDiffer = leftOut || !wasSaved || lineage.mainId || lineage.parentId !== this.#sha;
      const remarks = mayDiffer ? await this.#save(message, lineage, leftOut ?? []) : [];
      this.#isIndexSaved = true;
      const fresh = remarks.filter((remark) => !this.#said.has(remark));
      for (const remark of fresh) this.#said.add(remark);
      return { sha: this.#sha, notice: fresh.join("\n") || undefined };
    });
  }

  /** The first 1,000, from a commit that the session has been at to the last checkpoint. */
  changedFiles(since: string | null): Promise<z.infer<typeof ChangedFile>[]> {
    return this.#inTurn(async () => {
      if (this.#sha === undefined || since === this.#sha) return [];
      // Another sandbox may have been at it.
      if (since) await this.#git(["cat-file", "-e", since]).catch(() => this.#fetch(since));
      return (await this.#changes(since ?? EMPTY_TREE_ID, this.#treeId))
        .slice(0, CHANGED_FILES_MAX_COUNT)
        .map(({ status, path }) => ({
          path: toText(path).slice(0, 4096),
          change: status === "A" ? "added" : status === "D" ? "deleted" : "modified",
        }));
    });
  }

  #inTurn<Value>(work: () => Promise<Value>): Promise<Value> {
    const result = this.#turn.then(work);
    this.#turn = result.catch(() => {});
    return result;
  }

  /** Written by hand, which spares a new session several starts of git. */
  async #create(gitFolder: string): Promise<void> {
    const { gatewayUrl, gatewayKey } = this.#setting;
    const config = `[core]\nrepositoryformatversion = 0\nprotectHFS = true\n[gc]\nauto = 0\n[maintenance]\nauto = false
[user]\nname = ${AGENT_IDENTITY.name}\nemail = ${AGENT_IDENTITY.email}
[remote "origin"]\nurl = ${gatewayUrl}/git\nfetch = +refs/heads/*:refs/remotes/origin/*
[http "${gatewayUrl}/git"]\nextraHeader = Authorization: Bearer ${gatewayKey}\nproxy = ""\n`;
    await Promise.all([
      write(join(gitFolder, "config"), config),
      write(join(gitFolder, "HEAD"), `ref: refs/heads/${this.#branch}\n`),
      write(join(gitFolder, "info/exclude"), IGNORED),
      ...["objects/info", "refs/heads"].map((name) => mkdir(join(gitFolder, name), { recursive: true })),
    ]);
  }

  async #fetch(sha: string): Promise<void> {
    await withRetries(() => this.#git(["fetch", "--quiet", "--depth=1", "--no-tags", "--keep", "origin", sha]));
  }

  async #checkOut(sha: string): Promise<void> {
    await this.#fetch(sha);
    await this.#git(["read-tree", "--reset", "-u", sha]);
  }

  async #placeSkills(): Promise<void> {
    const { folder, gatewayUrl, gatewayKey } = this.#setting;
    const skills = await withRetries(async () => {
      const response = await fetch(`${gatewayUrl}/skills`, { headers: { authorization: `Bearer ${gatewayKey}` } });
      if (!response.ok) throw new Error(`The seeded skills did not come, with the error: ${response.status}`);
      return (await response.json()) as Record<string, string>;
    });
    for (const [name, text] of Object.entries(skills))
      await write(join(folder, SEEDED_SKILLS_FOLDER, name, "SKILL.md"), text);
  }

  /** It borrows the objects, which nothing that the agent does to its clone can remove. */
  async #giveClone(sha: string | null): Promise<void> {
    const { folder, checkpointsFolder } = this.#setting;
    const clone = join(folder, ".git");
    await this.#create(clone);
    await write(join(clone, "objects/info/alternates"), `${join(checkpointsFolder, "objects")}\n`);
    if (!sha) return;
    await write(join(clone, "refs/heads", this.#branch), `${sha}\n`);
    for (const name of ["index", "shallow"])
      if (existsSync(join(checkpointsFolder, name))) await copyFile(join(checkpointsFolder, name), join(clone, name));
  }

  async #changes(from: string, to: string): Promise<ReturnType<typeof statusesOf>> {
    return statusesOf(await this.#git(["diff-tree", "-r", "-z", "--name-status", from, to]));
  }

  /** Gives what the person should know. What the server refuses is set aside, and the rest goes without it. */
  async #save(message: string, lineage: Lineage, leftOut: LeftOut[]): Promise<string[]> {
    for (;;) {
      try {
        await this.#commit(message, lineage);
        return noticeOf(leftOut);
      } catch (error) {
        if (!(error instanceof PushRefused)) throw error;
        const isForRoles = error.message.includes(ROLES_FOLDER);
        const paths = await this.#unstage(isForRoles ? isRole : isInOddFolder);
        if (paths.length === 0) throw error;
        for (const path of paths) leftOut.push({ path, reason: isForRoles ? error.message : ODD_FOLDER });
      }
    }
  }

  async #unstage(isUnwanted: (path: string) => boolean): Promise<string[]> {
    const records = splitRecords(await this.#git(["diff-index", "--cached", "-z", this.#treeId]));
    const paths: string[] = [];
    const entries: string[] = [];
    for (let at = 0; at < records.length; at += 2) {
      const [mode, , id] = String(records[at]).slice(1).split(" ");
      const path = String(records[at + 1]);
      if (!isUnwanted(path)) continue;
      paths.push(path);
      entries.push(`${mode} ${id}\t${path}`);
    }
    await this.#git(["update-index", "-z", "--index-info"], joinRecords(entries));
    return paths;
  }

  async #commit(message: string, { parentId, mainId, merges }: Lineage): Promise<void> {
    const treeId = (await this.#git(["write-tree"])).trim();
    if (treeId === this.#treeId && parentId === this.#sha && !mainId) return;
    const parents = [parentId, mainId].flatMap((id) => (id ? ["-p", id] : []));
    const text = Buffer.from(`${message.replaceAll("\0", "").trim()}\n`).toString("latin1");
    const sha = (await this.#git(["commit-tree", ...parents, treeId], text)).trim();
    await withRetries(() => this.#push(sha));
    [this.#sha, this.#treeId, this.#merges] = [sha, treeId, merges];
  }

  async #push(sha: string): Promise<void> {
    try {
      await this.#git(["push", "--porcelain", "--force", "origin", `${sha}:refs/heads/${this.#branch}`]);
    } catch (error) {
      const reason = error instanceof GitError && /\[remote rejected\] \((.*)\)$/m.exec(error.output)?.[1];
      throw reason ? new PushRefused(/unpack failed: (.*)/.exec(String(error))?.[1] ?? reason) : error;
    }
  }
}
