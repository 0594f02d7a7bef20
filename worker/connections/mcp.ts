// A remote MCP server as a connection. Each call has a session of its own, so none is ever shared between callers.
import {
  type CallToolResult,
  Client,
  type ElicitRequestParams,
  type ElicitResult,
  type FetchLike,
  ProtocolError,
  ProtocolErrorCode,
  type RequestOptions,
  StreamableHTTPClientTransport,
  type Tool,
  UrlElicitationRequiredError,
} from "@modelcontextprotocol/client";
import { type Arguments, isUnder } from "../../core/connections/request.ts";
import { readFailure, tooLargeAnswer } from "../../core/connections/upstream.ts";
import { messageOf, Refusal, refuse } from "../../core/errors.ts";
import { cut } from "../../core/json.ts";
import { VALUE_MAX_BYTES } from "../../core/limits.ts";
import type { ActionView } from "../../core/operations/connections.ts";
import manifest from "../../package.json" with { type: "json" };
import type { Line } from "./line.ts";

const MESSAGE_MAX_CHARACTERS = 2000;
/** A server that is slow to end a session does not hold up a result that has come. */
const GOODBYE_MAX_MS = 1000;

/** The library's own clock cannot be paused for a person, so it is set beyond any wait. */
const UNTIMED_MS = 24 * 60 * 60_000;

/** `signal` aborts when the server wants the answer no more. */
export type Elicit = (params: ElicitRequestParams, signal: AbortSignal) => Promise<ElicitResult>;

/** Whoever is there to answer the server's questions. `signal` aborts when they have gone. */
interface Listener {
  elicit: Elicit;
  signal: AbortSignal;
}

/** The library's requests. It wraps what they throw, so the cause of the last failure is kept here. */
class Wire {
  readonly #line: Line;
  readonly #stop = new AbortController();
  readonly signal: AbortSignal;
  failure: Refusal | undefined;
  #readBytes = 0;

  constructor(line: Line, deadline: AbortSignal) {
    this.#line = line;
    this.signal = AbortSignal.any([deadline, this.#stop.signal]);
  }

  readonly fetch: FetchLike = async (target, { method = "GET", body, ...init } = {}) => {
    const { name, mask, opened } = this.#line;
    const url = new URL(target);
    const headers = new Headers(init.headers);
    // Nothing here listens for what a server says unasked.
    const isListening = method === "GET" && !headers.has("last-event-id");
    if (isListening || !isUnder(opened.service.baseUrl, url)) return new Response(null, { status: 405 });
    const response = await this.#line
      .send({ url, method, headers, body: typeof body === "string" ? body : undefined }, this.signal)
      .catch((error) => {
        if (error instanceof Refusal) this.failure = error;
        throw error;
      });
    const bounded = new Response(response.body?.pipeThrough(this.#counter()), response);
    if (response.ok) this.failure = undefined;
    else this.failure = await readFailure(name, bounded.clone(), mask);
    // The line has followed each redirect that may be followed.
    bounded.headers.delete("location");
    return bounded;
  };

  stop(): void {
    this.#stop.abort();
  }

  #counter(): TransformStream<Uint8Array, Uint8Array> {
    return new TransformStream({
      transform: (chunk, controller) => {
        this.#readBytes += chunk.length;
        if (this.#readBytes <= VALUE_MAX_BYTES) return controller.enqueue(chunk);
        this.failure = tooLargeAnswer();
        controller.terminate();
        this.stop();
      },
    });
  }
}

function refusalOf({ name, mask }: Line, error: unknown): Refusal {
  const said = cut(mask.text(messageOf(error)), MESSAGE_MAX_CHARACTERS);
  const isFinal = error instanceof ProtocolError && error.code !== ProtocolErrorCode.InternalError;
  return new Refusal({ code: isFinal ? "upstream_refused" : "upstream_failed", message: `${name} failed: ${said}` });
}

function inSession<Result>(
  line: Line,
  work: (client: Client, options: RequestOptions, ask?: Elicit) => Promise<Result>,
  { listener, maxMs }: { listener?: Listener; maxMs?: number } = {},
): Promise<Result> {
  return line.within(async (deadline, timeout, pause) => {
    const wire = new Wire(line, listener ? AbortSignal.any([deadline, listener.signal]) : deadline);
    const transport = new StreamableHTTPClientTransport(new URL(line.opened.service.baseUrl), { fetch: wire.fetch });
    const client = new Client(
      { name: "foldwork", version: manifest.version },
      // Its diagnostics quote what the server said, which may hold the credential.
      {
        versionNegotiation: { mode: "auto" },
        logger: {},
        capabilities: listener && { elicitation: { form: {}, url: {} } },
      },
    );
    const questions: Promise<unknown>[] = [];
    const ask: Elicit | undefined =
      listener &&
      ((params, signal) => {
        const masked = line.mask.value(params) as ElicitRequestParams;
        const answer = pause(listener.elicit(masked, AbortSignal.any([signal, wire.signal])));
        questions.push(answer);
        return answer;
      });
    if (ask) client.setRequestHandler("elicitation/create", ({ params }, { mcpReq }) => ask(params, mcpReq.signal));
    const options = { signal: wire.signal, timeout };
    try {
      await client.connect(transport, options);
      return line.mask.value(await work(client, ask ? { ...options, timeout: UNTIMED_MS } : options, ask)) as Result;
    } catch (error) {
      if (deadline.aborted) refuse("upstream_failed", `${line.name} did not answer in time.`);
      throw wire.failure ?? (error instanceof Refusal ? error : refusalOf(line, error));
    } finally {
      const timer = setTimeout(() => wire.stop(), GOODBYE_MAX_MS);
      // The server forgets an abandoned session by itself.
      await transport.terminateSession().catch(() => {});
      clearTimeout(timer);
      await client.close();
      wire.stop();
      // Each that is still open is being taken back.
      await Promise.allSettled(questions);
    }
  }, maxMs);
}

function textOf({ content }: CallToolResult): string | undefined {
  const texts = content.flatMap((part) => (part.type === "text" ? part.text : []));
  return texts.length === content.length ? texts.join("\n") : undefined;
}

/** A server of 2025 may refuse a call until a person has been to its pages. The call is then made once more. */
export function resultOf(line: Line, name: string, args: Arguments, listener?: Listener): Promise<CallToolResult> {
  const work = async (client: Client, options: RequestOptions, ask?: Elicit): Promise<CallToolResult> => {
    try {
      return await client.callTool({ name, arguments: args }, options);
    } catch (error) {
      if (!ask || !listener || !(error instanceof UrlElicitationRequiredError)) throw error;
      for (const page of error.elicitations)
        if ((await ask({ ...page, mode: "url", message: String(page.message) }, listener.signal)).action !== "accept")
          refuse("forbidden", `${line.name} needs a person to visit its page first, and they did not.`);
      return client.callTool({ name, arguments: args }, options);
    }
  };
  return inSession(line, work, { listener });
}

/** Its structured content, else its text, else its content as the protocol has it. */
export async function callTool(line: Line, name: string, args: Arguments): Promise<unknown> {
  const result = await resultOf(line, name, args);
  if (result.isError) {
    const said = cut(textOf(result) ?? JSON.stringify(result.content), MESSAGE_MAX_CHARACTERS);
    refuse("upstream_refused", `The tool ${name} of ${line.name} failed: ${said}`, { body: said });
  }
  return result.structuredContent ?? textOf(result) ?? result.content;
}

export async function toolsOf(line: Line, maxMs?: number): Promise<Tool[]> {
  return (await inSession(line, (client, options) => client.listTools(undefined, options), { maxMs })).tools;
}

export async function listTools(line: Line): Promise<Omit<ActionView, "verdict">[]> {
  return (await toolsOf(line)).map(({ name, description, inputSchema }) => ({ name, description, inputSchema }));
}
