// How the Sandbox object asks the local stack for what `ctx.container` gives it on Cloudflare.
// Each request carries the stack's secret as a bearer token.
//
//   GET    /containers/NAME        LocalContainerState, or 404 when it is not running
//   PUT    /containers/NAME        starts it with LocalContainerOptions unless it runs; LocalContainerState
//   GET    /containers/NAME/exit   answers once it is not running
//   DELETE /containers/NAME        kills it, and answers once it has gone
import { z } from "zod";

export const LocalContainerOptions = z.object({
  env: z.record(z.string(), z.string()),
  labels: z.object({
    kind: z.enum(["workflow", "build", "draft", "git", "agent"]),
    /**
     * "private" also reaches loopback and private addresses, which is for the operator's own organization.
     * "gateway" reaches only the package registry, and what is under the FOLDWORK_GATEWAY_URL in `env`.
     */
    network: z.enum(["public", "private", "gateway"]),
  }),
});
export type LocalContainerOptions = z.infer<typeof LocalContainerOptions>;

export const LocalContainerState = z.object({
  /** Where the daemon listens, such as "http://127.0.0.1:40123". */
  origin: z.string(),
});
export type LocalContainerState = z.infer<typeof LocalContainerState>;
