// What the gateway's tools and a sandbox agree on beyond MCP. Neither key gives a call any right.

/** In a call's `_meta`: the same each time that call is sent. */
export const CALL_ID_META = "foldwork/callId";

/** In a call's `_meta`: it was sent before, and its answer was lost. It is made only where that is safe. */
export const IS_REPEAT_META = "foldwork/isRepeat";

/** They work on the session's last checkpoint, so a sandbox makes one before it passes their calls on. */
export const CHECKPOINT_TOOLS = {
  check: "check_draft",
  test: "test_workflow",
  publish: "publish",
  pullRequest: "open_pull_request",
  subagent: "start_subagent",
};
