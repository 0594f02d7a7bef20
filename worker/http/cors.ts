import type { RequestContext } from "./route.ts";

type Serve = (context: RequestContext) => Promise<Response>;

/** The answer to a browser's preflight. It sends no cookie under "*", so a page gets only what its own token gives it. */
export function allowAnyOrigin(): Response {
  return new Response(null, {
    status: 204,
    headers: {
      "access-control-allow-origin": "*",
      "access-control-allow-methods": "GET, POST, PUT, DELETE",
      // MCP has headers whose names a tool chooses, and "*" would leave out Authorization.
      "access-control-allow-headers": "*, authorization",
      "access-control-max-age": "86400",
    },
  });
}

export function forAnyOrigin(serve: Serve): Serve {
  return async (context) => {
    if (context.req.method === "OPTIONS") return allowAnyOrigin();
    const response = await serve(context);
    response.headers.set("access-control-allow-origin", "*");
    response.headers.set("access-control-expose-headers", "*");
    return response;
  };
}
