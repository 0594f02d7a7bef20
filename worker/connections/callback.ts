// Where an OAuth provider sends the browser. The code is of use only to the caller who began, so it is passed on to
// the command that waits on the browser's own machine, or to the console, or left for the person to copy.

import { CONNECTION_CALLBACK_PATH, paths } from "../../core/console-paths.ts";
import type { RequestContext } from "../http/route.ts";
import { sessionCookieOf } from "../sign-in/cookies.ts";

const HEADERS = { "cache-control": "no-store", "referrer-policy": "no-referrer", "x-content-type-options": "nosniff" };

const INSTRUCTIONS = `To finish, copy this page's address into the command or the form in which you began connecting.

If you did not begin this yourself, close the page, and give its address to nobody.
`;

export async function serveConnectionCallback({ req, env }: RequestContext): Promise<Response> {
  const { search, searchParams } = new URL(req.url);
  const port = /^[\w-]+\.(\d{4,5})$/.exec(searchParams.get("state") ?? "")?.[1];
  if (!port && !sessionCookieOf(env, req.raw)) return new Response(INSTRUCTIONS, { headers: HEADERS });
  const location =
    (port ? `http://127.0.0.1:${port}${CONNECTION_CALLBACK_PATH}` : paths.organizationSettings("authorized")) + search;
  return new Response(null, { status: 303, headers: { ...HEADERS, location } });
}
