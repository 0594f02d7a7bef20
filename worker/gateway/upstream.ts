// Git for the repository that a session checked out. A request chooses nothing of where it goes, and only fetches exist.
import { GATEWAY_PATH } from "../../core/agents/grant.ts";
import { isUnder } from "../../core/connections/request.ts";
import { refuse } from "../../core/errors.ts";
import { fetchOutside } from "../../core/outbound.ts";
import { UPSTREAM_PATH } from "../../core/sessions/checkout.ts";
import { AGENT } from "../../durable-objects/repository/sync/wire.ts";
import { fetchRequestOf, gitResponse, plainRefusal, versionOf } from "../git/routes.ts";
import type { RequestBody } from "../http/body.ts";
import { type App, type RequestContext, route } from "../http/route.ts";
import { withDestination } from "../remotes/destination.ts";
import { admitGrant } from "./admit.ts";
import { contextOf } from "./tools/context.ts";

const SERVICE = "git-upload-pack";

async function relay(context: RequestContext, requestBody: RequestBody): Promise<Response> {
  const { env, req } = context;
  const agent = contextOf(env, await admitGrant(env, req.raw));
  const checkout = agent.admission.workspace.checkout ?? refuse("not_found", "This session has checked nothing out.");
  const isListing = req.method !== "POST";
  if (isListing && req.query("service") !== SERVICE) refuse("forbidden", `${checkout.repo} is read-only here.`);
  const body = isListing ? undefined : await fetchRequestOf(context, requestBody);
  const type = `${SERVICE}-${isListing ? "advertisement" : "result"}`;
  return withDestination(agent, checkout, "fetch", async (destination) => {
    const url = new URL(`${destination.url}/${isListing ? "info/refs?service=" : ""}${SERVICE}`);
    const headers = new Headers({ "user-agent": AGENT, "git-protocol": `version=${versionOf(context)}` });
    if (body) headers.set("content-type", `application/x-${SERVICE}-request`);
    const { proof, gitUrl = "" } = destination.credential ?? {};
    if (proof && isUnder(gitUrl, url)) headers.set(proof.name, proof.value);
    const response = await fetchOutside(url, { method: body ? "POST" : "GET", headers, body }, destination);
    if (response.ok && response.body && response.headers.get("content-type")?.startsWith(`application/x-${type}`))
      return gitResponse(response.body, type);
    // Its text could quote the credential.
    await response.body?.cancel();
    const { status } = response;
    refuse("upstream_refused", `${url.host} answered ${status}, and not as git does.`, { status });
  });
}

export function addUpstreamRoutes(app: App): void {
  const path = `${GATEWAY_PATH}/git${UPSTREAM_PATH}`;
  app.get(`${path}/info/refs`, route(relay, plainRefusal));
  app.post(`${path}/${SERVICE}`, route(relay, plainRefusal));
}
