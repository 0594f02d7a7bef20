// One life of one container: its disk, its way out, and its daemon on a socket that was listening before it started.

import { closeSync, openSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { stripVTControlCharacters } from "node:util";
import { messageOf } from "../../../core/errors.ts";
import { YOUNG_HEAP_FLAG } from "../../../core/limits.ts";
import type { LocalContainerOptions } from "../../../core/protocol/local-containers.ts";
import { confine, SANDBOX_ROOT } from "./bubblewrap.ts";
import { createDisk, erase } from "./disk.ts";
import { type EgressPolicy, startEgressProxy } from "./egress-proxy.ts";
import type { Installer } from "./installer.ts";
import { directListener, relayedListener } from "./listener.ts";
import type { MachineSettings } from "./machine-settings.ts";
import type { View } from "./mounts.ts";
import { type Launch, LISTEN_FD, onLifeline, startGroup } from "./process-group.ts";
import { proxyVariables, RELAY_SOURCE } from "./relay.ts";

const EGRESS_SOCKET = "egress.sock";
const RELAY_FILE = "relay.mjs";

/** With SIGUSR1, user code could open the daemon's inspector. */
const NODE = [process.execPath, "--disable-sigusr1", YOUNG_HEAP_FLAG];

export interface ContainerSpec extends LocalContainerOptions {
  name: string;
  disksDir: string;
  daemonPath: string;
  settings: MachineSettings;
  /** Undefined for an unconfined container. */
  view: View | undefined;
  limitsPrefix: string[];
  egressPolicy: EgressPolicy;
  /** For an agent's container. */
  installer: Installer | undefined;
}

export interface Container {
  origin: string;
  /** Its processes have ended. */
  exited: Promise<void>;
  /** Its disk is gone too. */
  removed: Promise<void>;
  kill(): void;
}

type CleanUp = () => unknown;

function log(name: string, text: string): void {
  const lines = stripVTControlCharacters(text).trimEnd().split("\n");
  process.stderr.write(lines.map((line) => `[${name}] ${line}\n`).join(""));
}

function environment(
  { settings, env, installer, view }: ContainerSpec,
  root: string,
  tmp: string,
): Record<string, string> {
  return {
    ...settings.env,
    ...env,
    ...(installer && { FOLDWORK_INSTALLER_URL: installer.url }),
    ...(installer && !view && { FOLDWORK_PROGRAMS: installer.folder }),
    HOME: join(root, "home"),
    TMPDIR: tmp,
    FOLDWORK_WORKSPACE: join(root, "workspace"),
    FOLDWORK_LISTEN_FD: String(LISTEN_FD),
  };
}

function plainLaunch(spec: ContainerSpec, disk: string): Launch {
  return {
    command: onLifeline([...NODE, spec.daemonPath]),
    env: environment(spec, disk, join(disk, "tmp")),
    cwd: join(disk, "workspace"),
  };
}

async function confinedLaunch(spec: ContainerSpec, disk: string, base: View, cleanUps: CleanUp[]): Promise<Launch> {
  const { name, daemonPath, labels, settings, installer } = spec;
  const view = { ...base, shown: [...base.shown, ...settings.certificates] };
  const env = environment(spec, SANDBOX_ROOT, "/tmp");
  if (labels.network === "private") {
    return confine([...NODE, daemonPath], env, { disk, view, sharesNetwork: true, diskFiles: [] });
  }
  // A socket's path may have 107 bytes, and the data folder's own can be longer.
  const diskFd = openSync(disk, "r");
  cleanUps.push(() => closeSync(diskFd));
  cleanUps.push(
    await startEgressProxy({
      socketPath: `/proc/self/fd/${diskFd}/${EGRESS_SOCKET}`,
      policy: spec.egressPolicy,
      registry: settings.registry,
      gateway: labels.network === "gateway" ? new URL(`${spec.env.FOLDWORK_GATEWAY_URL}/`) : undefined,
      installer: installer && new URL(`${installer.url}/`),
      log: (text) => log(name, text),
    }),
  );
  writeFileSync(join(disk, RELAY_FILE), RELAY_SOURCE);
  return confine(
    [...NODE, `--import=${join(SANDBOX_ROOT, RELAY_FILE)}`, daemonPath],
    { ...env, ...proxyVariables(join(SANDBOX_ROOT, EGRESS_SOCKET), labels.kind) },
    { disk, view, sharesNetwork: false, diskFiles: [EGRESS_SOCKET, RELAY_FILE], programsFolder: installer?.folder },
  );
}

export async function startContainer(spec: ContainerSpec): Promise<Container> {
  const { name, view } = spec;
  const cleanUps: CleanUp[] = [];
  const release = async (): Promise<void> => {
    try {
      for (const cleanUp of cleanUps.toReversed()) await cleanUp();
    } catch (error) {
      log(name, `Could not remove the container: ${messageOf(error)}`);
    }
  };
  try {
    const disk = createDisk(spec.disksDir);
    cleanUps.push(() => erase(disk));
    const launch = view ? await confinedLaunch(spec, disk, view, cleanUps) : plainLaunch(spec, disk);
    const listener = await (view && spec.labels.network !== "private" ? relayedListener() : directListener());
    cleanUps.push(listener.close);
    const command = [...spec.limitsPrefix, ...launch.command];
    const group = await startGroup({ ...launch, command }, listener.inherited, (text) => log(name, text));

    let wasKilled = false;
    const exited = group.ended.then((ending) => {
      if (!wasKilled && ending !== "code 0") log(name, `The daemon ended with ${ending}.`);
    });
    const kill = (): void => {
      wasKilled = true;
      group.kill();
    };
    return { origin: `http://127.0.0.1:${listener.port}`, exited, removed: exited.then(release), kill };
  } catch (error) {
    await release();
    throw error;
  }
}
