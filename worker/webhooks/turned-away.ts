// Logs the requests that reach no binding: handshakes, and refusals at the door. The shard that takes the entry also
// confirms the routing, since newer settings might have let the request in. Past the cap, the requests of a moment
// wait for each other and share one call, so a flood costs the objects a few calls a second from each isolate.
import { raiseAlerts } from "../../core/alerts.ts";
import { type Arrival, CAPPED_MAX_ENTRIES, CAPPED_WINDOW_MS, type Verdict } from "../../core/deliveries.ts";
import { refuse } from "../../core/errors.ts";
import { slotOfKey } from "../../core/ids.ts";
import type { Routing } from "../../core/routing.ts";
import { type ProjectHandle, refuseStale } from "../projects/project-handle.ts";

const GATHER_MS = 100;

/** The request that makes a shared call may be canceled, and the call with it. */
const SHARED_CALL_MAX_MS = 10_000;

interface Gate {
  endsAtMs: number;
  passed: number;
  crowd?: { count: number; closesAtMs: number; logged: Promise<void> };
}

const gates = new WeakMap<Routing, Map<string, Gate>>();

function gateOf(routing: Routing, key: string, nowMs: number): Gate {
  const ofRouting = gates.get(routing) ?? new Map<string, Gate>();
  const known = ofRouting.get(key);
  const gate = known && known.endsAtMs > nowMs ? known : { endsAtMs: nowMs + CAPPED_WINDOW_MS, passed: 0 };
  gates.set(routing, ofRouting.set(key, gate));
  return gate;
}

/** A member's own webhook is no matter for the project's channels, and nor is a browser that follows a URL. */
export async function alertOfRefusals(
  project: ProjectHandle,
  { route, memberId }: Arrival,
  { refusal }: Verdict,
  count: number,
): Promise<void> {
  if (!refusal || !route || memberId || refusal.code === "method_not_allowed") return;
  const { code: origin, message } = refusal;
  await raiseAlerts(project, [{ kind: "delivery.refused", subject: route, message, origin, count }]);
}

async function log(project: ProjectHandle, arrival: Arrival, verdict: Verdict, count: number): Promise<void> {
  const shard = project.shardOfSlot(slotOfKey(arrival.route));
  const logged = await shard.logDelivery(arrival, verdict, count, project.routing.version);
  if (logged === "stale") refuseStale();
  if (logged.alertCount) await alertOfRefusals(project, arrival, verdict, logged.alertCount);
}

/** `excerpt` is asked for only below the cap. Call it inside `withRouting`. */
export async function logTurnedAway(
  project: ProjectHandle,
  arrival: Arrival,
  refusal: Verdict["refusal"],
  excerpt: () => Arrival["excerpt"],
): Promise<void> {
  const verdict: Verdict = { outcome: refusal ? "refused" : "handshake", refusal, actions: [] };
  const nowMs = Date.now();
  const gate = gateOf(project.routing, `${arrival.route} ${refusal?.code}`, nowMs);
  if (gate.passed++ < CAPPED_MAX_ENTRIES) return log(project, { ...arrival, excerpt: excerpt() }, verdict, 1);

  if (!gate.crowd || gate.crowd.closesAtMs <= nowMs) {
    const crowd: NonNullable<Gate["crowd"]> = {
      count: 0,
      closesAtMs: nowMs + GATHER_MS,
      logged: scheduler.wait(GATHER_MS).then(() => {
        crowd.closesAtMs = 0;
        return log(project, arrival, verdict, crowd.count);
      }),
    };
    gate.crowd = crowd;
  }
  gate.crowd.count++;
  const timeout = Promise.withResolvers<"late">();
  const timer = setTimeout(timeout.resolve, SHARED_CALL_MAX_MS, "late");
  const outcome = await Promise.race([gate.crowd.logged, timeout.promise]).finally(() => clearTimeout(timer));
  if (outcome === "late") refuse("unavailable", "This webhook is refusing many requests. Try again shortly.");
}
