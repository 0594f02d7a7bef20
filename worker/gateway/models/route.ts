// The gateway to models. It checks the grant and the caps, adds the organization's key, and meters what comes back.
// Before the provider is called it asks two objects and writes nothing.
import { GATEWAY_PATH } from "../../../core/agents/grant.ts";
import { USER_AGENT } from "../../../core/connections/upstream.ts";
import { refuse, unwrap } from "../../../core/errors.ts";
import { newId } from "../../../core/ids.ts";
import type { ModelCall } from "../../../core/models/call.ts";
import { splitModelName } from "../../../core/models/provider.ts";
import { fetchOutside } from "../../../core/outbound.ts";
import { modelsOfOrganization } from "../../../core/placement.ts";
import type { Opening } from "../../../durable-objects/models/models.ts";
import type { OpenProvider } from "../../../durable-objects/models/providers.ts";
import type { RequestBody } from "../../http/body.ts";
import { type App, type RequestContext, route } from "../../http/route.ts";
import { type Admitted, admitGrant } from "../admit.ts";
import { failedAnswer, modelError, modelRefusal, successfulAnswer } from "./answer.ts";
import { DIALECTS, type Dialect } from "./dialects.ts";
import { KeyGuard } from "./key-guard.ts";
import { type Keepers, Meter, persistently } from "./meter.ts";
import { readRequest } from "./request.ts";
import { SILENCE_MAX_MS } from "./stream.ts";

/** A call waits this long for those in flight that may use up its cap. */
const CROWDED_MAX_MS = 4 * 60_000;

function callOf({ project: { projectId }, admission }: Admitted, model: string): ModelCall {
  const { sessionId, rootSessionId, turnId, caller, agent } = admission;
  const atMs = Date.now();
  const id = newId(`call_${atMs.toString(16).padStart(12, "0")}`);
  const whose = { projectId, sessionId, rootSessionId, turnId, callerId: caller.id, agent: agent.slug };
  return { id, atMs, ...whose, model, budgetUsd: agent.budgetUsd };
}

async function pause({ models, session }: Keepers, call: ModelCall, attemptId: string, reason: string): Promise<void> {
  // Before, so that a crash cannot leave a turn that nobody will wake; and after, for a cap that was raised in between.
  await models().wakeWhenAllowed(call);
  await session().waitAtCap(attemptId, reason);
  await persistently(async () => models().wakeWhenAllowed(call));
}

async function send(
  { req }: RequestContext,
  provider: OpenProvider,
  dialect: Dialect,
  body: BodyInit,
): Promise<Response> {
  if (provider.api !== dialect.api)
    refuse(
      "invalid_request",
      `The model provider ${provider.name} speaks the ${provider.api} API, and this call is ${dialect.api}'s.`,
    );
  // Compression would hold events back.
  const headers = new Headers({
    "content-type": "application/json",
    "accept-encoding": "identity",
    "user-agent": USER_AGENT,
  });
  for (const [name, value] of Object.entries(dialect.headers(provider.apiKey, req.raw.headers)))
    if (value !== null) headers.set(name, value);
  const url = `${provider.baseUrl}/v1/${req.param("endpoint")}${req.query("beta") === "true" ? "?beta=true" : ""}`;
  const controller = new AbortController();
  const timer = setTimeout(() => controller.abort(), SILENCE_MAX_MS);
  const init = { method: "POST", headers, body, signal: controller.signal };
  return fetchOutside(url, init, provider).finally(() => clearTimeout(timer));
}

async function serveModel(context: RequestContext, body: RequestBody): Promise<Response> {
  const { req, env } = context;
  const admitted = await admitGrant(env, req.raw);
  const { project, admission } = admitted;
  const dialect = req.method === "POST" ? DIALECTS.get(String(req.param("endpoint"))) : undefined;
  if (!dialect)
    refuse("not_found", "The gateway takes only POST to /v1/messages, /v1/responses and /v1/chat/completions.");
  const name = splitModelName(admission.agent.model).provider;
  if (req.param("provider") !== name) refuse("forbidden", `This agent may call only its own model provider, ${name}.`);

  const { model, sent, most } = await readRequest(dialect, body);
  const call = callOf(admitted, `${name}/${model}`);
  const keepers: Keepers = {
    models: () => modelsOfOrganization(env, project.routing.organizationId),
    session: () => project.session(call.sessionId),
  };
  const open = async (): Promise<Opening> => unwrap(await keepers.models().open(call, most));
  let provider = await open();
  for (; "isCrowded" in provider; provider = await open()) {
    if (Date.now() - call.atMs > CROWDED_MAX_MS)
      return modelError(429, "over_limit", "Other calls in flight may use up the spending cap.", {
        "retry-after": "5",
      });
    await admitGrant(env, req.raw);
  }
  if ("cappedBecause" in provider) {
    // A harness's side call, as for a title, must not stop the turn. The agent's own next call does.
    if (call.model === admission.agent.model) await pause(keepers, call, admission.attemptId, provider.cappedBecause);
    return modelError(402, "spending_cap", provider.cappedBecause, { "x-should-retry": "false" });
  }

  const waitUntil = (work: Promise<unknown>): void => context.executionCtx.waitUntil(work);
  const sending = send(context, provider, dialect, sent);
  const release = (): Promise<void> => persistently(async () => keepers.models().release(call.id));
  waitUntil(sending.then(({ ok }) => (ok ? undefined : release()), release));
  const answering = sending.then((response) => {
    if (!response.ok) return failedAnswer(response, provider);
    const meter = new Meter(keepers, call, sent.length);
    const relay = { provider: name, dialect, guard: new KeyGuard(provider.apiKey), meter };
    return successfulAnswer(response, relay, waitUntil);
  });
  // It is counted even if the harness has gone.
  waitUntil(answering.catch(() => {}));
  return answering;
}

export function addModelRoutes(app: App): void {
  app.all(`${GATEWAY_PATH}/models/:provider/v1/:endpoint{.+}`, route(serveModel, modelRefusal));
}
