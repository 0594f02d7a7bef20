// Which server a command talks to.
import { join } from "node:path";
import { refuse } from "../core/errors.ts";
import { type Client, createClient } from "../sdk/client/index.ts";
import { readLink } from "./folder/link.ts";
import { findProjectFolder } from "./folder/root.ts";
import { type LocalServer, runningServers, serverOf } from "./local-servers.ts";
import { formatColumns, indent } from "./output.ts";
import { DATA_FOLDER, foldersUpFrom } from "./paths.ts";
import { readSignIn } from "./saved-sign-in.ts";

export interface Connection {
  url: string;
  client: Client;
}

/** FOLDWORK_URL, else the saved sign-in, else the local server. */
async function defaultServer(folder: string): Promise<{ url: string; token?: string }> {
  const { FOLDWORK_URL } = process.env;
  return FOLDWORK_URL ? { url: FOLDWORK_URL } : (readSignIn() ?? localServer(folder));
}

export async function defaultUrl(folder: string): Promise<string> {
  return (await defaultServer(folder)).url;
}

export async function connect(folder: string): Promise<Connection> {
  const server = await defaultServer(folder);
  const token = process.env.FOLDWORK_TOKEN?.trim() || server.token || (await knownTokenFor(server.url));
  if (!token)
    refuse(
      "unauthenticated",
      "FOLDWORK_URL is set and FOLDWORK_TOKEN is not. Set it to a token of that server, or run `foldwork login`.",
    );
  return { url: server.url, client: createClient({ url: server.url, token }) };
}

async function knownTokenFor(url: string): Promise<string | undefined> {
  const origin = URL.parse(url)?.origin;
  return [readSignIn(), ...(await runningServers())].find((server) => server && new URL(server.url).origin === origin)
    ?.token;
}

/** FOLDWORK_TOKEN goes only to the server that the other commands would send it to. */
export async function tokenFor(url: string): Promise<string | undefined> {
  const given = process.env.FOLDWORK_TOKEN?.trim();
  const isDefault = given && URL.parse(await defaultUrl(".").catch(() => ""))?.origin === new URL(url).origin;
  return isDefault ? given : knownTokenFor(url);
}

/** Of several, the one that the folder was deployed to, else the one whose data is in or above the folder. */
async function localServer(folder: string): Promise<LocalServer> {
  const running = await runningServers();
  const nearbyDataDirs = foldersUpFrom(folder).map((parent) => join(parent, DATA_FOLDER));
  if (running.length <= 1) {
    // A server that could leave no note is still found from its own folder.
    return (
      running[0] ??
      nearbyDataDirs.values().map(serverOf).find(Boolean) ??
      refuse(
        "unavailable",
        "No local server is running. Start one with `foldwork start`, or set FOLDWORK_URL and FOLDWORK_TOKEN.",
      )
    );
  }
  const root = findProjectFolder(folder);
  const linked = root ? readLink(root) : [];
  const [preferred] = [
    ...linked.flatMap(({ url }) => running.filter((server) => server.url === url)),
    ...nearbyDataDirs.flatMap((dataDir) => running.filter((server) => server.dataDir === dataDir)),
  ];
  const choices = formatColumns(running.map(({ url, dataDir }) => [`FOLDWORK_URL=${url}`, dataDir]));
  return preferred ?? refuse("invalid_request", `Several local servers are running. Set one of:\n${indent(choices)}`);
}
