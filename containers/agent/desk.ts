// What a sandbox holds between turns: the files, the conversation and the open harness, all as of one savepoint.
import { randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { mkdir, readFile, rm, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { Readable } from "node:stream";
import { buffer } from "node:stream/consumers";
import { isDeepStrictEqual } from "node:util";
import type { Agent, AgentKind } from "../../core/agents/definition.ts";
import { messageOf } from "../../core/errors.ts";
import type { Attempt, Message, Savepoint } from "../../core/protocol/agent.ts";
import { markOfAttempt } from "../../core/sessions/files.ts";
import type { Attachment } from "../../core/sessions/items.ts";
import { workspacePath } from "../workspace.ts";
import type { Profile } from "./acp/profile.ts";
import { loadDialects } from "./builtin/dialects.ts";
import { SessionFiles } from "./files.ts";
import type { Harness, HarnessSetting, Prompt } from "./harness.ts";
import type { Relay } from "./relay.ts";
import { type Checkpoint, Workspace } from "./workspace.ts";

const PROJECT_FOLDER = workspacePath("agent", "project");
const HOME_FOLDER = workspacePath("agent", "home");
/** Saved as the conversation: the harness's own folder, and the list of attachments that it knows by their paths. */
const SAVED_FOLDER = join(HOME_FOLDER, ".saved");
const STATE_FOLDER = join(SAVED_FOLDER, "harness");
const ATTACHMENT_LIST = join(SAVED_FOLDER, "attachments.json");

/** Loads a harness's code, which needs no files yet, and gives what opens it. */
type Loader = (setting: HarnessSetting, signal: AbortSignal) => Promise<() => Promise<Harness>>;

function overAcp(load: () => Promise<Profile>): Loader {
  return async (setting) => {
    const [{ openAcp }, profile] = await Promise.all([import("./acp/agent.ts"), load()]);
    return () => openAcp(setting, profile);
  };
}

const HARNESSES: Record<AgentKind, Loader> = {
  builtin: async (setting, signal) => {
    // Its tools are listed while its files come. A failure is the turn's to report.
    import("./builtin/gateway-tools.ts").then(({ gatewayTools }) => gatewayTools(setting, signal)).catch(() => {});
    const loading = [import("./builtin/agent.ts"), loadDialects(setting.agent.api)] as const;
    const [{ openBuiltin }, dialects] = await Promise.all(loading);
    return () => openBuiltin(setting, dialects);
  },
  "claude-code": overAcp(() => import("./acp/profiles/claude-code.ts").then(({ claudeCode }) => claudeCode)),
  codex: overAcp(() => import("./acp/profiles/codex.ts").then(({ codex }) => codex)),
  opencode: overAcp(() => import("./acp/profiles/opencode.ts").then(({ opencode }) => opencode)),
  copilot: overAcp(() => import("./acp/profiles/copilot.ts").then(({ copilot }) => copilot)),
  acp: overAcp(() => import("./acp/profiles/custom.ts").then(({ custom }) => custom)),
};

/** A saved conversation's name says who can read it. */
const prefixOf = (kind: AgentKind): string => `conversation.v1.${kind}.`;

function pathOf({ file, name }: Attachment): string {
  return join(workspacePath("agent", "attachments"), file, name.replace(/^\.*$|[^\p{L}\p{N}.-]/gu, "_").slice(-60));
}

export interface Saved {
  savepoint: Savepoint;
  notice?: string;
  /** Why a part of `savepoint` is still the earlier one. */
  failure?: string;
}

export class Desk {
  readonly relay: Relay;
  readonly files: SessionFiles;
  readonly workspace: Workspace;
  /** Undefined while it is between two savepoints. */
  #at: Savepoint | undefined;
  /** The harness knows more than that savepoint holds. */
  #isAhead = false;
  #open: { agent: Agent; harness: Harness } | undefined;
  #kind: AgentKind | undefined;
  #attachments: Attachment[] = [];

  constructor(relay: Relay) {
    this.relay = relay;
    this.files = new SessionFiles(relay);
    this.workspace = new Workspace({
      folder: PROJECT_FOLDER,
      checkpointsFolder: workspacePath("agent", "checkpoints"),
      gatewayUrl: relay.url,
      gatewayKey: relay.key,
    });
  }

  /** `isNew` if the harness knows nothing of the conversation so far. */
  async prepare({ agent, from, branch }: Attempt, signal: AbortSignal): Promise<{ harness: Harness; isNew: boolean }> {
    const isThere = !this.#isAhead && agent.kind === this.#kind && isDeepStrictEqual(from, this.#at);
    if (isThere && this.#open && !this.#open.harness.isGone && isDeepStrictEqual(agent, this.#open.agent)) {
      return { harness: this.#open.harness, isNew: false };
    }
    await this.#open?.harness.close();
    this.#open = this.#at = undefined;
    const steps = [
      HARNESSES[agent.kind](this.#settingOf(agent), signal),
      isThere || this.workspace.goTo(from.sha, branch),
      isThere || this.#restore(from.conversation, agent.kind),
    ] as const;
    // None may still be at work when the next attempt begins.
    await Promise.allSettled(steps);
    const [open] = await Promise.all(steps);
    const harness = await open();
    [this.#at, this.#kind, this.#open] = [from, agent.kind, { agent, harness }];
    this.#isAhead = false;
    return { harness, isNew: !harness.hasResumed };
  }

  async promptOf({ text, attachments = [] }: Message): Promise<Prompt> {
    for (const attachment of attachments) await this.#fetch(attachment);
    this.#attachments.push(...attachments);
    return { text, attachments: attachments.map((one) => ({ ...one, path: pathOf(one) })) };
  }

  /** Of the files alone. */
  async checkpoint({ agent, message }: Attempt): Promise<Checkpoint> {
    if (agent.isReadOnly) return { sha: this.#at?.sha ?? null };
    const checkpoint = await this.workspace.checkpoint(
      `${agent.name}: ${message.text.trim().replace(/\n.*/s, "").slice(0, 60)}`,
    );
    this.#at &&= { ...this.#at, sha: checkpoint.sha };
    return checkpoint;
  }

  /** Saves as much as it can. */
  async save(attempt: Attempt): Promise<Saved> {
    const { agent, grant } = attempt;
    if (!this.#at) throw new Error("There is nothing to save yet.");
    const [checkpoint, conversation] = await Promise.allSettled([
      this.checkpoint(attempt),
      this.#store(`${prefixOf(agent.kind)}${markOfAttempt(grant)}.${randomUUID()}.tar.gz`),
    ]);
    const failed = [checkpoint, conversation].find((result) => result.status === "rejected");
    const { sha, notice } = checkpoint.status === "fulfilled" ? checkpoint.value : { sha: this.#at.sha };
    this.#at = { sha, conversation: conversation.status === "fulfilled" ? conversation.value : this.#at.conversation };
    this.#isAhead = conversation.status === "rejected";
    return { savepoint: this.#at, notice, failure: failed && messageOf(failed.reason) };
  }

  #settingOf(agent: Agent): HarnessSetting {
    const { url: gatewayUrl, key: gatewayKey } = this.relay;
    return { agent, workspace: PROJECT_FOLDER, home: HOME_FOLDER, stateFolder: STATE_FOLDER, gatewayUrl, gatewayKey };
  }

  async #fetch(attachment: Attachment): Promise<void> {
    const path = pathOf(attachment);
    if (existsSync(path)) return;
    await mkdir(dirname(path), { recursive: true });
    await writeFile(path, await this.files.get(attachment.file));
  }

  async #store(name: string): Promise<string> {
    const { create } = await import("tar");
    await mkdir(SAVED_FOLDER, { recursive: true });
    await writeFile(ATTACHMENT_LIST, JSON.stringify(this.#attachments));
    await this.files.put(name, await buffer(create({ cwd: SAVED_FOLDER, gzip: true, portable: true }, ["."])));
    return name;
  }

  async #restore(conversation: string | null, kind: AgentKind): Promise<void> {
    await rm(HOME_FOLDER, { recursive: true, force: true });
    await mkdir(STATE_FOLDER, { recursive: true });
    this.#attachments = [];
    if (!conversation?.startsWith(prefixOf(kind))) return;
    const [archive, { unpack }] = await Promise.all([this.files.get(conversation), import("../daemon/archive.ts")]);
    await unpack(Readable.from([archive]), SAVED_FOLDER);
    this.#attachments = JSON.parse(await readFile(ATTACHMENT_LIST, "utf8"));
    for (const attachment of this.#attachments) await this.#fetch(attachment);
  }
}
