// What an agent's sandbox can reach: the gateway and the package registry. Locally the container host sees to that.
// On Cloudflare the container has no internet, and its requests to two made-up hosts are handed to the Worker.
import { GATEWAY_PATH } from "../../core/agents/grant.ts";
import { invariant, refuse } from "../../core/errors.ts";
import type { Env } from "../env.ts";

const GATEWAY_HOST = "gateway.foldwork.internal";
const REGISTRY_HOST = "npm.foldwork.internal";
const REGISTRY_ORIGIN = "https://registry.npmjs.org";

export function requireConfinement(env: Pick<Env, "OPERATOR_ONLY">): void {
  if (!env.OPERATOR_ONLY) return;
  refuse(
    "forbidden",
    "This server cannot confine an agent, which could then read and change all that you can. Install bubblewrap, or start the server with --unconfined.",
  );
}

export function agentVariables(env: Env): Record<string, string> {
  if (env.LOCAL_CONTAINERS) return { FOLDWORK_GATEWAY_URL: env.PUBLIC_URL + GATEWAY_PATH };
  return {
    FOLDWORK_GATEWAY_URL: `http://${GATEWAY_HOST}${GATEWAY_PATH}`,
    npm_config_registry: `http://${REGISTRY_HOST}/`,
    // Or a lockfile that the agent commits would name a host that exists nowhere else.
    npm_config_omit_lockfile_registry_resolved: "true",
  };
}

/** An intercept lasts until the container stops. */
export async function interceptEgress({ container, exports }: DurableObjectState): Promise<void> {
  const { Egress } = exports as { Egress?: Fetcher };
  invariant(container && Egress, "the Worker must export Egress");
  await Promise.all([GATEWAY_HOST, REGISTRY_HOST].map((host) => container.interceptOutboundHttp(host, Egress)));
}

export function answerEgress(
  request: Request,
  serve: (request: Request) => Response | Promise<Response>,
): Response | Promise<Response> {
  const { host, pathname, search } = new URL(request.url);
  if (host === GATEWAY_HOST && pathname.startsWith(`${GATEWAY_PATH}/`)) return serve(request);
  if (host === REGISTRY_HOST && request.method === "GET") {
    return fetch(REGISTRY_ORIGIN + pathname + search, { headers: { accept: request.headers.get("accept") ?? "*/*" } });
  }
  return new Response("An agent's sandbox may reach only the gateway and the package registry.", { status: 403 });
}
