// The few settings of the machine that a container gets. Everything else in the server's environment stays out.
import { execFile } from "node:child_process";
import { existsSync, realpathSync } from "node:fs";
import { delimiter, dirname } from "node:path";
import { promisify } from "node:util";
import { z } from "zod";

const CERTIFICATE_VARIABLES = [
  "NODE_EXTRA_CA_CERTS",
  "SSL_CERT_FILE",
  "SSL_CERT_DIR",
  "CURL_CA_BUNDLE",
  "GIT_SSL_CAINFO",
];
const DEFAULT_REGISTRY = "https://registry.npmjs.org/";
const NPM_CONFIG_TIMEOUT_MS = 30_000;

export interface MachineSettings {
  env: Record<string, string>;
  /** The files and folders that `env` names. */
  certificates: string[];
  registry?: URL;
}

function withCertificates(
  settings: MachineSettings,
  variables: [string, string | null | undefined][],
): MachineSettings {
  const env = { ...settings.env };
  const certificates = [...settings.certificates];
  for (const [name, value] of variables) {
    // By their real paths, since a link may lead through folders that a container cannot see.
    const paths = (value?.split(delimiter) ?? []).filter((path) => existsSync(path)).map((path) => realpathSync(path));
    if (paths.length > 0) env[name] = paths.join(delimiter);
    certificates.push(...paths);
  }
  return { ...settings, env, certificates };
}

export function generalSettings(): MachineSettings {
  const { PATH = "/usr/bin:/bin", LANG, TZ } = process.env;
  const env = { PATH: `${dirname(process.execPath)}${delimiter}${PATH}`, ...(LANG && { LANG }), ...(TZ && { TZ }) };
  return withCertificates(
    { env, certificates: [] },
    CERTIFICATE_VARIABLES.map((name) => [name, process.env[name]]),
  );
}

/** npm leaves a registry out of its list if the URL holds a password. */
const NpmConfig = z.object({ registry: z.url().default(DEFAULT_REGISTRY), cafile: z.string().nullish() });

export async function buildSettings(general: MachineSettings, cwd: string): Promise<MachineSettings> {
  const { stdout } = await promisify(execFile)("npm", ["config", "list", "--json", "--no-update-notifier"], {
    cwd,
    env: { ...process.env, PATH: general.env.PATH },
    timeout: NPM_CONFIG_TIMEOUT_MS,
  });
  const config = NpmConfig.parse(JSON.parse(stdout));
  const { origin, pathname } = new URL(config.registry);
  const registry = new URL(origin + pathname);
  return withCertificates({ ...general, registry, env: { ...general.env, npm_config_registry: registry.href } }, [
    ["npm_config_cafile", config.cafile],
  ]);
}
