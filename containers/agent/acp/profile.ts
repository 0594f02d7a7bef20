// A profile says how to start one ACP program. All else follows from the capabilities that the program announces.
import type { SessionUpdate } from "@agentclientprotocol/sdk";
import type { HarnessSetting } from "../harness.ts";

export interface ProfileSetting extends HarnessSetting {
  /** As its provider names it. */
  model: string;
  /** The provider's base URL at the relay, without `/v1`. Its key is `gatewayKey`. */
  modelUrl: string;
}

export interface Launch {
  /** For errors. */
  name: string;
  /** Runs in the workspace. */
  command: string[];
  /** Besides these it gets only `HOME`, and what the sandbox needs to find programs and its proxy. */
  env?: Record<string, string>;
  /** Written before it starts, by their paths from `home`. */
  files?: Record<string, string>;
  /** Globs from `home` of the files and folders that hold its conversation. They are copied while it is paused. */
  state: string[];
  /** For a program that reports a tool's end before its files hold it. A save waits a moment for this. */
  hasRecorded?(sessionId: string, toolCallId: string): Promise<boolean>;
  /** Set if `env` or `files` give it the agent's instructions. Otherwise the adapter does. */
  hasInstructions?: true;
  /** The `_meta` of the request that opens or resumes the session. */
  sessionMeta?: Record<string, unknown>;
  /** For `session/set_mode`. */
  mode?: string;
  /** For `session/set_config_option`, by id. The adapter itself sets the effort, where an option offers that level. */
  options?: Record<string, string>;
  /**
   * For a program that ends a failed turn as any other, with the error as the last piece of its message: whether the
   * turn stands failed after this update, or undefined if the update does not tell.
   */
  hasFailed?(update: SessionUpdate): boolean | undefined;
  /** Where `hasFailed` goes by the words alone: whether it was the model that said them. */
  isModelsText?(sessionId: string, text: string): Promise<boolean>;
  /** From a call's `rawOutput`, for a program that reports a command as completed however it ended. */
  exitCodeOf?(output: unknown): unknown;
}

export type Profile = (setting: ProfileSetting) => Launch | Promise<Launch>;

/** A call of Foldwork's tools may wait for a person, so a program must not give up before the attempt does. */
export const TOOL_WAIT_MS = 24 * 3600_000;

/** Programs put it before the names of Foldwork's tools. */
export const MCP_SERVER_NAME = "foldwork";
