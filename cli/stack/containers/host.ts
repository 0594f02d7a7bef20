// The local stand-in for Cloudflare Containers. It starts and stops daemons; requests to them do not pass through it.
import { randomBytes } from "node:crypto";
import { existsSync, mkdirSync, realpathSync } from "node:fs";
import { createServer } from "node:http";
import { resolve } from "node:path";
import { messageOf, refuse } from "../../../core/errors.ts";
import type { LocalContainerOptions } from "../../../core/protocol/local-containers.ts";
import { packagePath } from "../../launcher/root.js";
import { LOOPBACK, listenOnLoopback } from "../port.ts";
import { whyCannotConfine } from "./bubblewrap.ts";
import { type Container, startContainer } from "./container.ts";
import { Containers } from "./containers.ts";
import { erase } from "./disk.ts";
import { type EgressPolicy, PUBLIC_INTERNET } from "./egress-proxy.ts";
import { startInstaller } from "./installer.ts";
import { buildSettings, generalSettings } from "./machine-settings.ts";
import { limitsPrefix } from "./process-group.ts";
import { containerRoutes } from "./routes.ts";
import { containerView } from "./view.ts";

export interface ContainerHostOptions {
  /** The caller must be its only user, since disks that are found there are erased. */
  dataDir: string;
  unconfined: boolean;
  /** Containers see the whole folder that it is in. */
  daemonPath?: string;
  egressPolicy?: EgressPolicy;
}

export interface ContainerHost {
  url: string;
  secret: string;
  confined: boolean;
  /** What to tell the user when `confined` is false. */
  unconfinedReason: string | undefined;
  stop(): Promise<void>;
}

export async function startContainerHost(options: ContainerHostOptions): Promise<ContainerHost> {
  const { dataDir, unconfined, egressPolicy = PUBLIC_INTERNET } = options;
  const givenDaemon = options.daemonPath ?? packagePath("dist/containers/daemon.js");
  const daemonPath = options.daemonPath ? realpathSync(givenDaemon) : givenDaemon;
  const disksDir = resolve(dataDir, "containers");
  await erase(disksDir);
  mkdirSync(disksDir, { recursive: true, mode: 0o700 });

  const general = generalSettings();
  // npm takes a few hundred milliseconds to answer, which neither this start nor the first build should wait for.
  const forBuilds = buildSettings(general, disksDir).catch((error) => {
    console.error(`Builds will not use this machine's npm settings, which could not be read: ${messageOf(error)}`);
    return general;
  });
  const view = containerView(dataDir, daemonPath);
  const unconfinedReason = unconfined ? "it was started with --unconfined" : await whyCannotConfine(disksDir, view);
  const confined = unconfinedReason === undefined;
  const installer = await startInstaller();
  const shared = {
    disksDir,
    daemonPath,
    egressPolicy,
    limitsPrefix: limitsPrefix(),
    view: confined ? view : undefined,
  };

  const start = async (name: string, { env, labels }: LocalContainerOptions): Promise<Container> => {
    if (!existsSync(daemonPath)) refuse("unavailable", `${daemonPath} is missing. Restart Foldwork to build it.`);
    const settings = ["build", "draft", "agent"].includes(labels.kind) ? await forBuilds : general;
    return startContainer({
      ...shared,
      name,
      env,
      labels,
      settings,
      installer: labels.kind === "agent" ? installer : undefined,
    });
  };

  const secret = randomBytes(32).toString("hex");
  const containers = new Containers();
  // If idle connections timed out, a request from workerd could meet one that is closing.
  const server = createServer({ keepAliveTimeout: 0 }, containerRoutes({ secret, containers, start }));
  const port = await listenOnLoopback(server, 0);

  const stop = async (): Promise<void> => {
    server.close();
    await Promise.all([containers.close(), installer.stop(), forBuilds]);
    server.closeAllConnections();
  };
  return { url: `http://${LOOPBACK}:${port}`, secret, confined, unconfinedReason, stop };
}
