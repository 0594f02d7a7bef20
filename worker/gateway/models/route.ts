// The gateway to models. It checks the grant and the caps, adds the organization's key, and meters what comes back.
// Before the provider is called it asks two objects and writes nothing.
import { GATEWAY_PATH } from "../../../core/agents/grant.ts";
import { refuse, unwrap } from "../../../core/errors.ts";
import { newId } from "../../../core/ids.ts";
import type { ModelCall } from "../../../core/models/call.ts";
import { splitModelName } from "../../../core/models/provider.ts";
import { modelsOfOrganization } from "../../../core/placement.ts";
import type { Opening } from "../../../durable-objects/models/models.ts";
import type { RequestBody } from "../../http/body.ts";
import { type App, type RequestContext, route } from "../../http/route.ts";
import { type Admitted, admitGrant } from "../admit.ts";
import { countAnswer, failedAnswer, modelError, modelRefusal, successfulAnswer } from "./answer.ts";
import { COUNTERS, DIALECTS } from "./dialects.ts";
import { KeyGuard } from "./key-guard.ts";
import { type Keepers, Meter, persistently } from "./meter.ts";
import { readRequest } from "./request.ts";
import { send } from "./upstream.ts";

/** A call waits this long for those in flight that may use up its cap. */
const CROWDED_MAX_MS = 4 * 60_000;

function callOf({ project: { projectId }, admission }: Admitted): ModelCall {
  const { sessionId, rootSessionId, turnId, caller, agent } = admission;
  const atMs = Date.now();
  const id = newId(`call_${atMs.toString(16).padStart(12, "0")}`);
  const whose = { projectId, sessionId, rootSessionId, turnId, callerId: caller.id, agent: agent.slug };
  return { id, atMs, ...whose, model: agent.model, budgetUsd: agent.budgetUsd };
}

async function pause({ models, session }: Keepers, call: ModelCall, attemptId: string, reason: string): Promise<void> {
  // Before, so that a crash cannot leave a turn that nobody will wake; and after, for a cap that was raised in between.
  await models().wakeWhenAllowed(call);
  await session().waitAtCap(attemptId, reason);
  await persistently(async () => models().wakeWhenAllowed(call));
}

/** Its fields are those of both makers. */
function modelList(id: string): Response {
  const model = { id, type: "model", object: "model", display_name: id };
  return Response.json({ object: "list", data: [model], has_more: false, first_id: id, last_id: id });
}

async function serveModel(context: RequestContext, body: RequestBody): Promise<Response> {
  const { req, env } = context;
  const admitted = await admitGrant(env, req.raw);
  const { project, admission } = admitted;
  const own = admission.agent.model;
  const { provider: name, model: ownId } = splitModelName(own);
  const refuseOther = (): never => refuse("forbidden", `This agent may call only its own model, ${own}.`);
  if (req.param("provider") !== name) refuseOther();
  const endpoint = String(req.param("endpoint"));
  if (req.method === "GET" && endpoint === "models") return modelList(ownId);
  const isCount = COUNTERS.has(endpoint);
  const dialect = req.method === "POST" ? (isCount ? COUNTERS : DIALECTS).get(endpoint) : undefined;
  if (!dialect) {
    const endpoints = [...DIALECTS.keys(), ...COUNTERS.keys()].join(", ");
    refuse("not_found", `Under /v1 the gateway takes only GET of models, and POST to ${endpoints}.`);
  }

  const { model, sent, most, isStream } = await readRequest(dialect, body);
  if (model !== ownId) refuseOther();
  const call = callOf(admitted);
  const keepers: Keepers = {
    models: () => modelsOfOrganization(env, project.routing.organizationId),
    session: () => project.session(call.sessionId),
  };
  const open = async (): Promise<Opening> => unwrap(await keepers.models().open(call, isCount ? undefined : most));
  let provider = await open();
  for (; "isCrowded" in provider; provider = await open()) {
    if (Date.now() - call.atMs > CROWDED_MAX_MS)
      return modelError(429, "over_limit", "Other calls in flight may use up the spending cap.", {
        "retry-after": "5",
      });
    await admitGrant(env, req.raw);
  }
  if ("cappedBecause" in provider) {
    if (!isCount) await pause(keepers, call, admission.attemptId, provider.cappedBecause);
    return modelError(402, "spending_cap", provider.cappedBecause, { "x-should-retry": "false" });
  }

  const waitUntil = (work: Promise<unknown>): void => context.executionCtx.waitUntil(work);
  const meter = new Meter(keepers, call, sent.length);
  if (!isStream && !isCount) meter.estimateWhileWaiting(most.output);
  const answering = send(context, provider, dialect, sent).then(
    (response) => {
      if (response.ok && !isCount) {
        meter.begin();
        const relay = { provider: name, dialect, guard: new KeyGuard(provider.apiKey), meter };
        return successfulAnswer(response, relay, waitUntil);
      }
      waitUntil(meter.drop("refused"));
      return response.ok ? countAnswer(response, provider) : failedAnswer(response, provider);
    },
    (error) => {
      waitUntil(meter.drop("cut_off"));
      throw error;
    },
  );
  // It is counted even if the harness has gone.
  waitUntil(answering.catch(() => {}));
  return answering;
}

export function addModelRoutes(app: App): void {
  app.all(`${GATEWAY_PATH}/models/:provider/v1/:endpoint{.+}`, route(serveModel, modelRefusal));
}
