// Which of the machine's files a confined container sees.
import { existsSync, lstatSync, readFileSync, readlinkSync, realpathSync } from "node:fs";
import { createRequire } from "node:module";
import { homedir } from "node:os";
import { dirname, join, normalize } from "node:path";
import { findInCache } from "../../launcher/conda.js";
import { SANDBOX_GIT } from "../../launcher/programs.js";
import { packagePath, packageRoot } from "../../launcher/root.js";
import type { View } from "./mounts.ts";

const SYSTEM_FOLDERS = ["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32"];

/** Never all of /etc or /etc/ssl: a container of a server that runs as root owns root's files. */
const SYSTEM_SETTINGS = [
  "alternatives",
  "ca-certificates/extracted",
  "crypto-policies",
  "hosts",
  "ld.so.cache",
  "localtime",
  "nsswitch.conf",
  "os-release",
  "pki/ca-trust/extracted",
  "pki/tls/cert.pem",
  "pki/tls/certs/ca-bundle.crt",
  "protocols",
  "resolv.conf",
  "services",
  "ssl/cert.pem",
  "ssl/certs",
].map((name) => join("/etc", name));

/** Where people keep their own settings and sources under /usr. */
const LOCAL_FOLDERS = ["/usr/local/etc", "/usr/local/src", "/usr/local/var", "/usr/src"];

function systemView(): View {
  const linked = SYSTEM_FOLDERS.filter((path) => lstatSync(path, { throwIfNoEntry: false })?.isSymbolicLink());
  return {
    shown: [...SYSTEM_FOLDERS, ...SYSTEM_SETTINGS],
    hidden: LOCAL_FOLDERS,
    links: Object.fromEntries(linked.map((path) => [path, readlinkSync(path)])),
  };
}

/** File by file, because the folder that holds Node's `bin` may be a home folder. */
function nodeView(): View {
  const bin = dirname(process.execPath);
  const npm = join(bin, "../lib/node_modules/npm");
  // A report would otherwise look up the name of each open socket's peer.
  Object.assign(process.report, { excludeNetwork: true });
  const { sharedObjects } = process.report.getReport() as { sharedObjects: string[] };
  const libraries = sharedObjects.filter((path) => /^\/.*\.so[.\d]*$/.test(path)).map(normalize);
  const condaCertificates = ["../ssl/cacert.pem", "../ssl/cert.pem"].map((path) => join(bin, path));
  return {
    shown: [process.execPath, npm, ...libraries, ...condaCertificates],
    hidden: [],
    links: existsSync(npm)
      ? { [join(bin, "npm")]: join(npm, "bin/npm-cli.js"), [join(bin, "npx")]: join(npm, "bin/npx-cli.js") }
      : {},
  };
}

/** The git that the launcher fetched, if it had to. Its folder is a link, and git knows only the real path. */
function gitView(): View {
  const git = findInCache(SANDBOX_GIT.spec, SANDBOX_GIT.name);
  const prefix = git && dirname(dirname(git));
  return { shown: prefix ? [prefix, realpathSync(prefix)] : [], hidden: [], links: {} };
}

/** The `node_modules` in which each dependency is found, and the one that holds its files if it is a link. */
function dependencyFolders(): string[] {
  const manifest = packagePath("package.json");
  const { dependencies }: { dependencies: Record<string, string> } = JSON.parse(readFileSync(manifest, "utf8"));
  const folders = Object.keys(dependencies).flatMap((name) => {
    const candidates = createRequire(manifest).resolve.paths(name) ?? [];
    const folder = candidates.find((candidate) => existsSync(join(candidate, name)));
    if (!folder) return [];
    const found = join(folder, name);
    const real = realpathSync(found);
    return real === found ? [folder] : [folder, real.replace(/(?<=\/node_modules)\/.*/, "")];
  });
  return [...new Set(folders)];
}

function packageView(daemonPath: string): View {
  const modules = dependencyFolders();
  return {
    shown: [dirname(daemonPath), packagePath("dist/sdk"), packagePath("package.json"), ...modules],
    hidden: [packageRoot, ...modules.map((folder) => join(folder, ".cache"))],
    links: {},
  };
}

export function containerView(dataDir: string, daemonPath: string): View {
  const views = [systemView(), nodeView(), gitView(), packageView(daemonPath)];
  return {
    shown: views.flatMap(({ shown }) => shown),
    hidden: [dataDir, homedir(), ...views.flatMap(({ hidden }) => hidden)],
    links: Object.assign({}, ...views.map(({ links }) => links)),
  };
}
