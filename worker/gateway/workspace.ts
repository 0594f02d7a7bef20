// What a sandbox needs for its workspace, and its tools.

import { GATEWAY_PATH } from "../../core/agents/grant.ts";
import { installedSeeds } from "../agents/seeds.ts";
import { addGitRoutes } from "../git/routes.ts";
import { type App, type RequestContext, route } from "../http/route.ts";
import { admitGrant } from "./admit.ts";
import { getFile, putFile } from "./files.ts";
import { admitToSession } from "./git.ts";
import { addUpstreamRoutes } from "./upstream.ts";

async function getSkills({ env, req }: RequestContext): Promise<Response> {
  await admitGrant(env, req.raw);
  return Response.json(installedSeeds().skills);
}

export function addWorkspaceRoutes(app: App): void {
  addGitRoutes(app, `${GATEWAY_PATH}/git`, admitToSession);
  addUpstreamRoutes(app);
  app.get(`${GATEWAY_PATH}/files/:name`, route(getFile));
  app.put(`${GATEWAY_PATH}/files/:name`, route(putFile));
  app.get(`${GATEWAY_PATH}/skills`, route(getSkills));
  app.all(
    `${GATEWAY_PATH}/mcp`,
    route(async (context, body) => (await import("./tools/route.ts")).serveTools(context, body)),
  );
}
