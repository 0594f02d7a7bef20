// Where the OAuth endpoints and the MCP resources are, and where a client may be sent back to.
import { regionOfProject } from "../../core/ids.ts";

export const AUTHORIZE_PATH = "/oauth/authorize";
export const TOKEN_PATH = "/oauth/token";
export const REGISTER_PATH = "/oauth/register";
export const REVOKE_PATH = "/oauth/revoke";
export const RESOURCE_METADATA_PATH = "/.well-known/oauth-protected-resource";

interface Origin {
  PUBLIC_URL: string;
}

/** An MCP endpoint: a project's, or with null the members' own. */
export interface Resource {
  projectId: string | null;
}

export function urlOfResource({ PUBLIC_URL }: Origin, { projectId }: Resource): string {
  return projectId === null ? `${PUBLIC_URL}/mcp` : `${PUBLIC_URL}/api/projects/${projectId}/mcp`;
}

/** It goes by the text alone, so it tells nobody whether a project exists. Old clients name none, or just the server. */
export function resourceAt({ PUBLIC_URL }: Origin, text: string | undefined): Resource | "unnamed" | "foreign" {
  const url = URL.parse(text || PUBLIC_URL);
  if (url?.origin !== PUBLIC_URL || url.hash) return "foreign";
  if (url.pathname === "/") return "unnamed";
  const [isMcp, projectId = null] = /^(?:\/api\/projects\/([^/]+))?\/mcp\/?$/.exec(url.pathname) ?? [];
  return isMcp && (projectId === null || regionOfProject(projectId)) ? { projectId } : "foreign";
}

const REDIRECT_MAX_CHARACTERS = 500;

/** A browser would run these, show them as a page or send them in the clear. Any other scheme is some app's own. */
const BROWSERS_SCHEME =
  /^(about|blob|data|file|filesystem|ftp|http|intent|javascript|mailto|vbscript|view-source|wss?):/;

export const LOOPBACK_HOSTS = ["localhost", "127.0.0.1", "[::1]"];

function isLoopback({ protocol, hostname }: URL): boolean {
  return protocol === "http:" && LOOPBACK_HOSTS.includes(hostname);
}

/**
 * The form in which redirect URIs are compared, or undefined for one that no code may go to.
 * A program on the person's computer listens on whichever port is free (RFC 8252).
 */
export function comparableRedirect(text: string): string | undefined {
  const url = text.length <= REDIRECT_MAX_CHARACTERS && /^[!"$-~]+$/.test(text) ? URL.parse(text) : null;
  if (!url || url.username || url.password) return undefined;
  if (isLoopback(url)) return `http://localhost${url.pathname}${url.search}`;
  return BROWSERS_SCHEME.test(url.protocol) ? undefined : text;
}

/** For people, who can judge a client by nothing else. */
export function describeRedirect(text: string): string {
  const url = new URL(text);
  if (isLoopback(url)) return `a program on your computer (${url.hostname})`;
  // In full, since a browser's own scheme leads on to a site, as in microsoft-edge:https://example.com.
  return url.protocol === "https:" ? url.host : `the app that opens ${text}`;
}
