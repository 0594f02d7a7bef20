// The server's side of core/protocol/local-containers.ts.
import { hash, timingSafeEqual } from "node:crypto";
import type { IncomingMessage, RequestListener } from "node:http";
import { json } from "node:stream/consumers";
import { z } from "zod";
import { ERROR_STATUS, messageOf, Refusal, refuse } from "../../../core/errors.ts";
import { LocalContainerOptions, type LocalContainerState } from "../../../core/protocol/local-containers.ts";
import type { Container } from "./container.ts";
import type { Containers } from "./containers.ts";

/** A NUL would end one of bubblewrap's arguments and begin another. */
const StartRequest = LocalContainerOptions.extend({
  env: z.record(
    z.string().regex(/^[A-Za-z_]\w*$/),
    z.string().refine((value) => !value.includes("\0"), "A variable cannot hold NUL"),
  ),
});

export interface Routes {
  secret: string;
  containers: Containers;
  start(name: string, options: LocalContainerOptions): Promise<Container>;
}

function parsePath(path: string): { name: string; suffix: string } {
  const [, encoded, suffix = ""] = /^\/containers\/([^/?]+)(\/exit)?$/.exec(path) ?? [];
  if (!encoded) refuse("not_found", "Containers are at /containers/NAME.");
  try {
    return { name: decodeURIComponent(encoded), suffix };
  } catch {
    return refuse("invalid_request", "The container's name is not properly URL-encoded.");
  }
}

async function readOptions(request: IncomingMessage): Promise<LocalContainerOptions> {
  const body = await json(request).catch((error) =>
    refuse("invalid_json", `The body is not JSON: ${messageOf(error)}`),
  );
  const { data, error } = StartRequest.safeParse(body);
  return data ?? refuse("invalid_request", z.prettifyError(error));
}

async function handle(request: IncomingMessage, routes: Routes): Promise<LocalContainerState | undefined> {
  const { secret, containers, start } = routes;
  const given = hash("sha256", request.headers.authorization ?? "", "buffer");
  if (!timingSafeEqual(given, hash("sha256", `Bearer ${secret}`, "buffer"))) {
    refuse("unauthenticated", "Send the container host's secret as a bearer token.");
  }
  const { name, suffix } = parsePath(request.url ?? "");
  switch (`${request.method}${suffix}`) {
    case "GET": {
      const { origin } = (await containers.running(name)) ?? refuse("not_found", `${name} is not running.`);
      return { origin };
    }
    case "PUT": {
      const options = await readOptions(request);
      const { origin } = await containers.ensure(name, () => start(name, options));
      return { origin };
    }
    case "GET/exit":
      await containers.exit(name);
      return undefined;
    case "DELETE":
      await containers.destroy(name);
      return undefined;
    default:
      return refuse("method_not_allowed", `${request.method} is not allowed here.`);
  }
}

export function containerRoutes(routes: Routes): RequestListener {
  return async (request, response) => {
    const reply = (status: number, body: unknown): void =>
      void response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body));
    try {
      reply(200, (await handle(request, routes)) ?? {});
    } catch (thrown) {
      const error = thrown instanceof Refusal ? thrown : new Refusal({ code: "internal", message: messageOf(thrown) });
      reply(ERROR_STATUS[error.code], { error });
    }
  };
}
