import { Hono } from "hono";
import { getPath } from "hono/utils/url";
import { CONNECTION_CALLBACK_PATH } from "../../core/console-paths.ts";
import { refuse } from "../../core/errors.ts";
import { cut } from "../../core/json.ts";
import { PROJECT_PATH } from "../../core/operations/contract.ts";
import { allOperations } from "../../core/operations/index.ts";
import { serveConnectionCallback } from "../connections/callback.ts";
import { addConsoleRoutes } from "../console/routes.ts";
import { addModelRoutes } from "../gateway/models/route.ts";
import { addWorkspaceRoutes } from "../gateway/workspace.ts";
import { addGitRoutes } from "../git/routes.ts";
import { mcpRoute } from "../oauth/resource.ts";
import { addOAuthRoutes } from "../oauth/routes.ts";
import { CONTENT_ROUTE, HANDOVER_PATH, isForContent } from "../publications/links.ts";
import { addSignInRoutes } from "../sign-in/routes.ts";
import { serveMcp } from "../tools/mcp.ts";
import { receiveWebhook } from "../webhooks/receive.ts";
import { allowAnyOrigin, forAnyOrigin } from "./cors.ts";
import { openApiDocument } from "./openapi.ts";
import { serveOperation } from "./operation-route.ts";
import { type App, route } from "./route.ts";

const loadPublications = (): Promise<typeof import("../publications/serve.ts")> => import("../publications/serve.ts");

/** A route's `.+` stops at a line break, so those stay escaped until the parameter is read. */
function pathOf(request: Request): string {
  return getPath(request).replace(/[\n\r\u2028\u2029]/g, encodeURIComponent);
}

export function createApp(): App {
  const app: App = new Hono({
    getPath: (request, options) =>
      options?.env && isForContent(request, options.env) ? CONTENT_ROUTE : pathOf(request),
  });
  for (const { contract } of allOperations)
    app.on(contract.method, contract.path, forAnyOrigin(route(serveOperation(contract))));
  // People paste these, and some clients add a slash.
  app.on("ALL", [`${PROJECT_PATH}/mcp`, `${PROJECT_PATH}/mcp/`], mcpRoute(serveMcp));
  app.on(
    "ALL",
    ["/mcp", "/mcp/"],
    mcpRoute(async (context, body) => (await import("../tools/building/server.ts")).serveBuilding(context, body)),
  );
  app.all("/hooks/:projectId/:name/:token", route(receiveWebhook));
  addGitRoutes(app);
  addModelRoutes(app);
  addWorkspaceRoutes(app);
  addSignInRoutes(app);
  addOAuthRoutes(app);
  addConsoleRoutes(app);
  app.all(
    CONTENT_ROUTE,
    route(async (context, body) => (await loadPublications()).serveContent(context, body)),
  );
  app.get(
    `${HANDOVER_PATH}/*`,
    route(async (context) => (await loadPublications()).handOver(context)),
  );
  app.get(CONNECTION_CALLBACK_PATH, route(serveConnectionCallback));
  app.get("/api/health", (context) => context.json({ status: "ok" }));
  app.get("/api/openapi.json", (context) => context.json(openApiDocument(context.env.PUBLIC_URL)));
  app.options("/api/*", allowAnyOrigin);
  app.notFound(
    route(async ({ req }) => {
      const allow = ["GET", "POST", "PUT", "DELETE"].filter(
        (method) => app.router.match(method, req.path)[0].length > 0,
      );
      const path = cut(req.path, 200);
      if (allow.length > 0)
        refuse("method_not_allowed", `${path} takes ${allow.join(" or ")}, not ${req.method}.`, { allow });
      refuse("not_found", `There is nothing at ${path}. /api/openapi.json lists what there is.`);
    }),
  );
  return app;
}
