// Programs expect their proxy at a TCP address, but only a unix socket crosses a network namespace. The daemon loads
// this relay between the two before its own code, which saves a Node process in each container.
import type { LocalContainerOptions } from "../../../core/protocol/local-containers.ts";

const RELAY_PORT = 3128;

/** Child processes and threads inherit the daemon's `--import`, so the relay takes its variable away from them. */
export const RELAY_SOURCE = `
import { connect, createServer } from "node:net";
const path = process.env.FOLDWORK_EGRESS_SOCKET;
delete process.env.FOLDWORK_EGRESS_SOCKET;
if (path) {
  createServer({ allowHalfOpen: true, noDelay: true }, (client) => {
    const proxy = connect({ path, allowHalfOpen: true }).unref();
    client.unref().on("error", () => proxy.destroy());
    proxy.on("error", () => client.destroy());
    client.pipe(proxy).pipe(client);
  }).listen(${RELAY_PORT}, "127.0.0.1").unref();
}
`;

export function proxyVariables(
  socketPath: string,
  kind: LocalContainerOptions["labels"]["kind"],
): Record<string, string> {
  const proxy = `http://127.0.0.1:${RELAY_PORT}`;
  // To a workflow or an agent "localhost" is its own container. To a build it may be the machine's npm registry.
  const direct = kind === "workflow" || kind === "agent" ? "localhost,127.0.0.1,::1,[::1]" : "";
  return {
    FOLDWORK_EGRESS_SOCKET: socketPath,
    NODE_USE_ENV_PROXY: "1",
    HTTP_PROXY: proxy,
    HTTPS_PROXY: proxy,
    NO_PROXY: direct,
    http_proxy: proxy,
    https_proxy: proxy,
    no_proxy: direct,
    // npm would take its exceptions from NO_PROXY, and so miss a registry on the machine's loopback.
    ...(kind === "agent" && { npm_config_noproxy: "none.invalid" }),
  };
}
