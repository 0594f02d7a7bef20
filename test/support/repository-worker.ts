// Puts the Repository object behind HTTP, for tests that need native programs and so run outside workerd.
import { Placement } from "../../core/placement.ts";
import type { Env } from "../../durable-objects/env.ts";

export { Repository } from "../../durable-objects/repository/repository.ts";
export { Operations } from "./no-triggers.ts";

export default {
  async fetch(request: Request, env: Env) {
    const [, projectId = "", method = ""] = new URL(request.url).pathname.split("/");
    const reply = await Reflect.get(new Placement(env, projectId).repository(), method)(await request.json());
    return reply.value instanceof ReadableStream ? new Response(reply.value) : Response.json(reply);
  },
};
