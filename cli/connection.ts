// Which server a command talks to.
import { join } from "node:path";
import { refuse } from "../core/errors.ts";
import { type Client, createClient } from "../sdk/client/index.ts";
import { readLink } from "./folder/link.ts";
import { findProjectFolder } from "./folder/root.ts";
import { type LocalServer, runningServers, serverOf } from "./local-servers.ts";
import { formatColumns, indent } from "./output.ts";
import { DATA_FOLDER, foldersUpFrom } from "./paths.ts";

export interface Connection {
  url: string;
  client: Client;
}

export async function connect(folder: string): Promise<Connection> {
  const { FOLDWORK_URL, FOLDWORK_TOKEN } = process.env;
  const server = FOLDWORK_URL ? { url: FOLDWORK_URL, token: undefined } : await localServer(folder);
  const token = FOLDWORK_TOKEN?.trim() || server.token || (await localTokenFor(server.url));
  return { url: server.url, client: createClient({ url: server.url, token }) };
}

async function localTokenFor(url: string): Promise<string> {
  const origin = URL.parse(url)?.origin;
  return (
    (await runningServers()).find((server) => new URL(server.url).origin === origin)?.token ??
    refuse("unauthenticated", "FOLDWORK_URL is set and FOLDWORK_TOKEN is not. Set it to a token of that server.")
  );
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
