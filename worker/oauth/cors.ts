import type { RequestContext } from "../http/route.ts";

type Serve = (context: RequestContext) => Promise<Response>;

/** Browsers send no cookie under "*", so a page gets only what its own token gives it. */
export function forAnyOrigin(serve: Serve): Serve {
  return async (context) => {
    const { req } = context;
    if (req.method === "OPTIONS")
      return new Response(null, {
        status: 204,
        headers: {
          "access-control-allow-origin": "*",
          "access-control-allow-methods": "GET, POST, DELETE",
          // MCP has headers whose names a tool chooses, and "*" would leave out Authorization.
          "access-control-allow-headers": "*, authorization",
          "access-control-max-age": "86400",
        },
      });
    const response = await serve(context);
    response.headers.set("access-control-allow-origin", "*");
    response.headers.set("access-control-expose-headers", "*");
    return response;
  };
}
