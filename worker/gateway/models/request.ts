// What a sandbox may ask of a provider: tokens at the standard rates, and nothing that the provider does or keeps for
// it. Such work would leave the sandbox, be paid for outside every cap, or read what else the key's account holds.
import { z } from "zod";
import { refuse } from "../../../core/errors.ts";
import { describeIssues } from "../../../core/issues.ts";
import { cut } from "../../../core/json.ts";
import { REQUEST_MAX_BYTES } from "../../../core/limits.ts";
import { NO_TOKENS, type Tokens } from "../../../core/models/price.ts";
import { ModelId } from "../../../core/models/provider.ts";
import type { RequestBody } from "../../http/body.ts";
import { checkContent, OUTSIDE, STORED } from "./content.ts";
import { chat, type Dialect } from "./dialects.ts";

export const CHARACTERS_PER_TOKEN = 4;

/** No model takes more. */
const INPUT_MAX_TOKENS = 1_000_000;
/** Also for a request that names no limit. */
const OUTPUT_MAX_TOKENS = 128_000;

const UNPRICED = "must be the standard one, since no other is priced";

const NotOutside = z.null(OUTSIDE).optional();
const NotStored = z.null(STORED).optional();
const NoOtherModel = z.null("is refused, since an agent may call only its own model").optional();

const Count = z.int().min(0).nullish();

/** Of the three APIs, those that only shape the answer. Providers keep adding fields that do more. */
const HARMLESS_FIELDS = `cache_control client_metadata compaction context_management diagnostics frequency_penalty
  include input instructions logit_bias logprobs max_tool_calls messages metadata output_config output_format
  parallel_tool_calls prediction presence_penalty prompt_cache_key prompt_cache_options prompt_cache_retention reasoning
  reasoning_effort response_format safety_identifier seed stop stop_sequences store system temperature text thinking
  tool_choice top_k top_logprobs top_p truncation user verbosity`.split(/\s+/);

const ModelRequest = z.object({
  ...Object.fromEntries(HARMLESS_FIELDS.map((name) => [name, z.unknown().optional()])),
  model: ModelId,
  max_tokens: Count,
  max_completion_tokens: Count,
  max_output_tokens: Count,
  n: z.int().min(1).max(128).nullish(),
  stream: z.boolean().nullish(),
  stream_options: z.looseObject({}).nullish(),
  background: z.literal(false, "must be false, since the usage of such a call never passes the gateway").nullish(),
  tools: z.array(z.unknown()).nullish(),
  fallbacks: NoOtherModel,
  models: NoOtherModel,
  plugins: NotOutside,
  mcp_servers: NotOutside,
  web_search_options: NotOutside,
  container: NotStored,
  conversation: NotStored,
  previous_response_id: NotStored,
  prompt: NotStored,
  thread: NotStored,
  service_tier: z.enum(["auto", "default", "standard_only"], UNPRICED).nullish(),
  speed: z.literal("standard", UNPRICED).nullish(),
});

/** What a call may use, as far as its request tells. */
function mostOf(request: z.infer<typeof ModelRequest>, characters: number): Tokens {
  const limit = Math.max(request.max_tokens ?? 0, request.max_completion_tokens ?? 0, request.max_output_tokens ?? 0);
  const input = Math.min(Math.ceil(characters / CHARACTERS_PER_TOKEN), INPUT_MAX_TOKENS);
  return { ...NO_TOKENS, input, output: Math.min(limit || Infinity, OUTPUT_MAX_TOKENS) * (request.n ?? 1) };
}

export async function readRequest(
  dialect: Dialect,
  body: RequestBody,
): Promise<{ model: string; sent: Uint8Array | string; most: Tokens; isStream: boolean }> {
  const fields = await body.json();
  const parsed = ModelRequest.safeParse(fields);
  if (!parsed.success) refuse("invalid_request", describeIssues(parsed.error.issues, ""));
  const unknown = Object.keys(fields as object).find((name) => !Object.hasOwn(ModelRequest.shape, name));
  if (unknown !== undefined)
    refuse(
      "invalid_request",
      `${cut(unknown, 100)} is refused, since the gateway does not know what it does or costs.`,
    );
  checkContent(fields);
  const { model, stream, stream_options } = parsed.data;
  // A Chat stream tells its usage only when asked.
  const sent =
    dialect === chat && stream && stream_options?.include_usage !== true
      ? JSON.stringify({ ...(fields as object), stream_options: { ...stream_options, include_usage: true } })
      : await body.bytes(REQUEST_MAX_BYTES);
  return { model, sent, most: mostOf(parsed.data, sent.length), isStream: stream === true };
}
