// A client with one method for each operation, derived from the contracts. It uses only web-standard APIs.
import { messageOf, Refusal, refuse } from "../../core/errors.ts";
import type { Page } from "../../core/operations/contract.ts";
import type { InputOf, Operations, OutputOf } from "../../core/operations/index.ts";
import type { Route } from "../../core/operations/route.ts";
import { openEventSocket } from "./event-socket.ts";
import { readEvents } from "./events.ts";
import { encodeRequest } from "./request.ts";
import { readAnswer } from "./response.ts";
import { ROUTES } from "./routes.ts";

export interface ClientOptions {
  url: string;
  /** null in a page of the server's own origin, which has the sign-in's cookie. */
  token: string | null;
}

export interface CallOptions {
  signal?: AbortSignal;
}

type Method<Operation> =
  object extends InputOf<Operation>
    ? (input?: InputOf<Operation>, options?: CallOptions) => Promise<OutputOf<Operation>>
    : (input: InputOf<Operation>, options?: CallOptions) => Promise<OutputOf<Operation>>;

export type Client = {
  [Group in keyof Operations]: { [Action in keyof Operations[Group]]: Method<Operations[Group][Action]> };
};

/** A call that fails throws a `Refusal`: the server's own, or `unavailable` when no answer came. */
export function createClient({ url, token }: ClientOptions): Client {
  const server = URL.parse(url);
  if (!server || !/^https?:$/.test(server.protocol) || server.username || server.password) {
    refuse("invalid_request", "The server's URL must start with http:// or https://, and hold no user or password.");
  }
  // fetch would quote the token in its own error.
  if (token !== null && !/^[!-~]+$/.test(token)) {
    refuse("invalid_request", "The token is empty, or holds a space or another character that no token has.");
  }
  const base = server.origin + server.pathname.replace(/\/$/, "");

  async function call(route: Route, input: Record<string, unknown>, { signal }: CallOptions): Promise<unknown> {
    const { path, body, headers } = encodeRequest(route, input);
    try {
      // A browser keeps six requests open to a host at most, for all its tabs, and sockets do not count.
      const socket = route.gives === "events" && token === null && (await openEventSocket(base + path, signal));
      if (socket) return socket;
      const response = await fetch(base + path, {
        method: route.method,
        headers: { ...headers, ...(token !== null && { authorization: `Bearer ${token}` }) },
        body,
        ...(body instanceof ReadableStream && { duplex: "half" }),
        signal,
        // A followed redirect would turn a POST into a GET, or carry a secret's value to another host.
        redirect: "manual",
      });
      if (response.ok && route.gives === "bytes") return response.body ?? new Blob([]).stream();
      const isStream =
        route.gives === "events" && response.headers.get("content-type")?.startsWith("text/event-stream");
      if (isStream && response.body) return readEvents(response.body, signal);
      return await readAnswer(response);
    } catch (error) {
      if (error instanceof Refusal || signal?.aborted) throw error;
      const reason = (error instanceof Error && error.cause && messageOf(error.cause)) || messageOf(error);
      return refuse("unavailable", `No answer from ${base} (${reason}). Check that the server is running there.`);
    }
  }

  const client: Record<string, Record<string, unknown>> = {};
  for (const [name, route] of Object.entries(ROUTES)) {
    const [group = "", action = ""] = name.split(".");
    client[group] ??= {};
    client[group][action] = (input = {}, options = {}): Promise<unknown> => call(route, input, options);
  }
  return client as Client;
}

/** Every item of a list, one page at a time: `for await (const run of paginate(client.runs.list, { projectId }))`. */
export async function* paginate<Input extends { cursor?: string } | undefined, Item>(
  list: (input: Input) => Promise<Page<Item>>,
  input: NoInfer<NonNullable<Input>>,
): AsyncGenerator<Item> {
  let { cursor } = input;
  do {
    const page = await list({ ...input, cursor });
    yield* page.items;
    cursor = page.nextCursor ?? undefined;
  } while (cursor !== undefined);
}
