// One attempt at a page of a round: each device gets one message, about what its member may answer at this moment.
import { buildPushPayload, type PushSubscription, type VapidKeys } from "@block65/webcrypto-web-push";
import { and, eq, gt, inArray } from "drizzle-orm";
import { paths } from "../../core/console-paths.ts";
import { query } from "../../core/database.ts";
import { messageOf, Refusal, refuse } from "../../core/errors.ts";
import { type Indexed, type PushOutcome, type PushRound, TITLE_MAX_CHARACTERS } from "../../core/inbox.ts";
import { cut } from "../../core/json.ts";
import { fetchOutside, type Reach } from "../../core/outbound.ts";
import { directoryOf } from "../../core/placement.ts";
import type { PushMessage } from "../../core/push-message.ts";
import { pushSubscriptions } from "../../core/schema/directory-push.ts";
import { sealerOf } from "../../core/sealing.ts";
import type { Env } from "../../durable-objects/env.ts";
import { confirmMember } from "../access/members.ts";
import { principalOfMember } from "../access/principal.ts";
import { oneLine } from "../alerts/formats.ts";
import { reachOf } from "../alerts/send.ts";
import { COUNT_MAX, findEntries } from "../inbox/entries.ts";
import { ProjectHandle } from "../projects/project-handle.ts";
import { purposeOfTarget, vapidKeysOf } from "./keys.ts";
import { isInOrganization, isLive, type Subscription } from "./subscriptions.ts";

const PAGE_MAX_SUBSCRIPTIONS = 50;
const SEND_TIMEOUT_MS = 10_000;

/** How long a push service keeps a message for a device that is off. */
const TTL_SECONDS = 86_400;

function askerOf(entry: Indexed): string {
  if (entry.kind === "approval") return entry.workflowName;
  return entry.kind === "ask" ? entry.policy.connection : entry.agent;
}

/** Both texts are cut, which keeps it within the 4 KB that a push service must take. */
const shown = (text: string): string => oneLine(cut(text, TITLE_MAX_CHARACTERS));

function messageAbout({ projectId, routing }: ProjectHandle, entries: Indexed[]): PushMessage | undefined {
  const [newest] = entries;
  if (!newest) return undefined;
  const tag = newest.id;
  if (entries.length === 1) {
    const body = shown(`${askerOf(newest)} in ${routing.name}`);
    return { title: shown(newest.title), body, path: paths.inboxEntry(projectId, newest.id), tag };
  }
  const count = entries.length < COUNT_MAX ? entries.length : `${COUNT_MAX} or more`;
  const title = shown(`${count} things wait for you in ${routing.name}`);
  return { title, body: shown(newest.title), path: paths.inbox(), tag };
}

/** Throws if it is worth another try. */
async function push(env: Env, to: Subscription, message: PushMessage, keys: VapidKeys, reach: Reach): Promise<void> {
  const target: PushSubscription = JSON.parse(sealerOf(env).open(to.sealedTarget, purposeOfTarget(to.id)));
  const { headers, body } = await buildPushPayload(
    { data: { ...message }, options: { ttl: TTL_SECONDS, urgency: "high" } },
    // A push service's origin is https, also where the operator's organization reaches it without.
    { ...target, endpoint: target.endpoint.replace(/^\s*http:/i, "https:") },
    keys,
  );
  const signal = AbortSignal.timeout(SEND_TIMEOUT_MS);
  const response = await fetchOutside(target.endpoint, { method: "POST", headers, body, signal }, reach);
  await response.body?.cancel();
  const { status } = response;
  if (status === 404 || status === 410)
    await query(directoryOf(env).delete(pushSubscriptions).where(eq(pushSubscriptions.id, to.id)));
  else if (status === 408 || status === 429 || status >= 500) refuse("upstream_failed", `It answered ${status}.`);
  else if (!response.ok) console.error(`The push service ${to.host} answered ${status}.`);
}

export async function sendPushes(env: Env, projectId: string, round: PushRound): Promise<PushOutcome> {
  const project = await ProjectHandle.open(env, projectId);
  const { id } = pushSubscriptions;
  const isWanted = round.onlyIds ? inArray(id, round.onlyIds) : gt(id, round.cursor ?? "");
  const rows = await query(
    directoryOf(env)
      .select()
      .from(pushSubscriptions)
      .where(and(isInOrganization(env, project.routing.organizationId), isLive(), isWanted))
      .orderBy(id)
      .limit(PAGE_MAX_SUBSCRIPTIONS + 1),
  );
  const page = rows.slice(0, PAGE_MAX_SUBSCRIPTIONS);
  if (page.length === 0) return { failedIds: [] };
  const [keys, reach] = await Promise.all([vapidKeysOf(env), reachOf(project)]);

  async function messageFor(memberId: string): Promise<PushMessage | undefined> {
    const member = await confirmMember(env, memberId);
    const principal = member && (await principalOfMember(member, project));
    return principal && messageAbout(project, await findEntries({ env, project, principal }, round, COUNT_MAX));
  }

  const messages = new Map<string, ReturnType<typeof messageFor>>();
  const failedIds: string[] = [];
  const sending = page.map(async (subscription) => {
    try {
      const { memberId } = subscription;
      if (!messages.has(memberId)) messages.set(memberId, messageFor(memberId));
      const message = await messages.get(memberId);
      if (message) await push(env, subscription, message, keys, reach);
    } catch (error) {
      if (!(error instanceof Refusal)) console.error(`A push was not sent: ${messageOf(error)}`);
      failedIds.push(subscription.id);
    }
  });
  await Promise.all(sending);
  return { failedIds, nextCursor: rows.length > page.length ? page.at(-1)?.id : undefined };
}
