export { type ErrorCode, Refusal } from "../../core/errors.ts";

export { foldSession } from "../../core/sessions/fold.ts";
export type { SessionEvent, SessionState } from "../../core/sessions/state.ts";

export { type CallOptions, type Client, type ClientOptions, createClient, paginate } from "./client.ts";
