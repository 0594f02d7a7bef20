// What the gateway's tools and a sandbox agree on beyond MCP. Neither key gives a call any right.

/** In a call's `_meta`: the same each time that call is sent. */
export const CALL_ID_META = "foldwork/callId";

/** In a call's `_meta`: it was sent before, and its answer was lost. It is made only where that is safe. */
export const IS_REPEAT_META = "foldwork/isRepeat";
