// An organization's model providers, its prices, the ledger of its calls and its spending caps. The Worker makes the
// calls: this object says whether one may go and with which key, and keeps what it used.
import { DurableObject } from "cloudflare:workers";
import { type Actor, auditEntry } from "../../core/audit.ts";
import { type Answer, answer, messageOf } from "../../core/errors.ts";
import { newId } from "../../core/ids.ts";
import type { ModelCall, Reading } from "../../core/models/call.ts";
import {
  costNanoOf,
  NO_TOKENS,
  type OwnPrice,
  promptTokensOf,
  type Rates,
  type Tokens,
} from "../../core/models/price.ts";
import { splitModelName } from "../../core/models/provider.ts";
import type {
  CapView,
  ModelCallView,
  PriceView,
  ProjectTotal,
  UsageReport,
} from "../../core/operations/model-costs.ts";
import type { ProviderSettings, ProviderView } from "../../core/operations/model-providers.ts";
import type { Reach } from "../../core/outbound.ts";
import { directoryOf, Placement } from "../../core/placement.ts";
import { type ResealCount, sealerOf } from "../../core/sealing.ts";
import type { ModelUsage } from "../../core/sessions/state.ts";
import type { Env } from "../env.ts";
import { AuditOutbox } from "../shared/audit-outbox.ts";
import { migrate } from "../shared/migrate.ts";
import { type Bound, Caps, describeReached, type Scope, STAND_IN_RATES, startOfNextMonth } from "./caps.ts";
import { Holds } from "./holds.ts";
import { type Days, Ledger } from "./ledger.ts";
import { Prices } from "./prices.ts";
import { type OpenProvider, Providers } from "./providers.ts";
import { SCHEMA } from "./schema.ts";

const WAKE_RETRY_MS = 30_000;
const CROWDED_WAIT_MS = 5000;

/** Why a call may not go, and what would let it. */
interface Capped {
  cappedBecause: string;
}

/** The calls in flight may use up a cap. It has waited for one to end, and can be asked about again at once. */
interface Crowded {
  isCrowded: true;
}

export type Opening = OpenProvider | Capped | Crowded;

/** No rates are a model's that has no price. */
function whyCapped({ model }: ModelCall, bounds: Bound[], rates: Rates | undefined): string | undefined {
  const reached = bounds.find(({ leftNano }) => leftNano <= 0);
  if (rates) return reached && describeReached(reached);
  const remedy = "An owner can give it one with `foldwork prices set`";
  if (reached) return `${describeReached(reached)} ${model} has no price, and was counted at a high rate. ${remedy}.`;
  // Whoever chose a cap means real dollars.
  if (bounds.every(({ isDefault }) => isDefault)) return undefined;
  return `${model} has no price, so its calls cannot be counted against the spending cap. ${remedy}, and the work then goes on.`;
}

export class Models extends DurableObject<Env> {
  readonly #organizationId = String(this.ctx.id.name);
  readonly #sealer = sealerOf(this.env);
  readonly #audit = new AuditOutbox(this.ctx.storage.kv, this.#organizationId, () => directoryOf(this.env));
  readonly #providers = new Providers(this.ctx.storage.sql, this.#sealer, this.#organizationId);
  readonly #prices = new Prices(this.ctx.storage.sql, this.#providers, this.env);
  readonly #ledger = new Ledger(this.ctx.storage.sql);
  readonly #caps = new Caps(this.ctx.storage.sql);
  readonly #holds = new Holds();

  constructor(ctx: DurableObjectState, env: Env) {
    super(ctx, env);
    migrate(ctx.storage, SCHEMA);
  }

  /** It writes nothing, so a call waits for no disk. The cost of `most` is held until its last reading, or `release`. */
  open(call: ModelCall, most: Tokens = NO_TOKENS): Promise<Answer<Opening>> {
    return answer(async () => {
      const rates = await this.#prices.ratesOf(call.model, Date.now(), promptTokensOf(most));
      const provider = this.#providers.open(splitModelName(call.model).provider);
      const bounds = this.#caps.boundsOf(call, Date.now());
      const cappedBecause = whyCapped(call, bounds, rates);
      if (cappedBecause) return { cappedBecause };
      if (!this.#holds.leaveRoomUnder(bounds)) {
        await this.#holds.untilRelease(CROWDED_WAIT_MS);
        return { isCrowded: true as const };
      }
      this.#holds.add(call, costNanoOf(most, rates ?? STAND_IN_RATES));
      return provider;
    });
  }

  /** For a call that the provider did not take. */
  release(callId: string): void {
    this.#holds.release(callId);
  }

  async record(call: ModelCall, reading: Reading): Promise<ModelUsage> {
    const costOf = async (tokens: Tokens | undefined): Promise<number | null> => {
      const rates = tokens && (await this.#prices.ratesOf(call.model, call.atMs, promptTokensOf(tokens)));
      return rates ? costNanoOf(tokens, rates) : null;
    };
    const costNano = await costOf(reading.tokens);
    const charged = reading.estimate ?? (reading.isLast ? reading.tokens : undefined);
    const chargeNano = charged ? ((await costOf(charged)) ?? costNanoOf(charged, STAND_IN_RATES)) : 0;
    const untoldNano = Math.max(0, chargeNano - (costNano ?? 0));
    if (reading.isLast) this.#holds.release(call.id);
    return this.ctx.storage.transactionSync(() => {
      const { usage, addedNano = 0 } = this.#ledger.put(call, reading, costNano, untoldNano);
      this.#caps.charge(call, addedNano);
      // An estimate that proved too high may be what a session waits at.
      if (addedNano < 0 && this.#caps.hasPaused()) void this.ctx.storage.setAlarm(Date.now() + 1);
      return usage;
    });
  }

  boundOfPaused(sessionId: string): Bound | undefined {
    return this.#caps.boundOfPaused(sessionId, Date.now());
  }

  /** Tells the call's session once such a call could go, which may be at once. */
  async wakeWhenAllowed(call: ModelCall): Promise<void> {
    // With an id of its own, so that a notice that is already on its way does not end this wait too.
    this.#caps.pause({ ...call, id: newId("wait") });
    await this.#ringBy((await this.#whyCapped(call)) ? startOfNextMonth(Date.now()) : Date.now() + 1);
  }

  override async alarm(): Promise<void> {
    let nextMs = Infinity;
    for (const call of this.#caps.paused()) {
      try {
        if (await this.#whyCapped(call)) nextMs = Math.min(nextMs, startOfNextMonth(Date.now()));
        else {
          await new Placement(this.env, call.projectId).session(call.sessionId).capRaised();
          this.#caps.unpause(call);
        }
      } catch (error) {
        console.error(`${call.sessionId} was not told that it may go on: ${messageOf(error)}`);
        nextMs = Math.min(nextMs, Date.now() + WAKE_RETRY_MS);
      }
    }
    await this.#ringBy(nextMs);
  }

  usage(days: Days, projectId?: string): UsageReport {
    return this.#ledger.report(days, projectId);
  }

  usageByProject(days: Days): ProjectTotal[] {
    return this.#ledger.byProject(days);
  }

  calls(projectId: string, sessionId: string | undefined, before: string | undefined, limit: number): ModelCallView[] {
    return this.#ledger.calls(projectId, sessionId, before, limit);
  }

  cap(scope: Scope, budgetUsd?: number): CapView {
    return this.#caps.view(scope, Date.now(), budgetUsd);
  }

  setCap(scope: Scope, capUsd: number | null, actor: Actor): Promise<Answer<CapView>> {
    return this.#change(() => {
      this.#caps.set(scope, capUsd);
      const target = scope.sessionId ?? scope.projectId ?? this.#organizationId;
      this.#audit.add(auditEntry(actor, "spending_cap.set", target, { capUsd }));
      return this.cap(scope);
    });
  }

  prices(): PriceView[] {
    return this.#prices.list();
  }

  price(name: string): Promise<Answer<PriceView>> {
    return answer(async () => ({ name, ...(await this.#prices.current(name)) }));
  }

  setPrice(name: string, price: OwnPrice, actor: Actor): Promise<Answer<void>> {
    return answer(async () => {
      if ("sameAs" in price) await this.#prices.checkAlias(name, price.sameAs);
      this.#commit(() => {
        this.#prices.set(name, price);
        this.#audit.add(auditEntry(actor, "model_price.set", name, price));
      });
    });
  }

  deletePrice(name: string, actor: Actor): Promise<Answer<void>> {
    return this.#change(() => {
      this.#prices.delete(name);
      this.#audit.add(auditEntry(actor, "model_price.deleted", name));
    });
  }

  providers(): ProviderView[] {
    return this.#providers.list();
  }

  setProvider(settings: ProviderSettings, reach: Reach, actor: Actor): Promise<Answer<ProviderView>> {
    return this.#change(() => {
      const view = this.#providers.set(settings, reach);
      this.#audit.add(auditEntry(actor, "model_provider.set", view.name, { api: view.api, baseUrl: view.baseUrl }));
      return view;
    });
  }

  deleteProvider(name: string, actor: Actor): Promise<Answer<void>> {
    return this.#change(() => {
      this.#providers.delete(name);
      this.#audit.add(auditEntry(actor, "model_provider.deleted", name));
    });
  }

  flushAudit(): Promise<Answer<void>> {
    return answer(() => this.#audit.flush());
  }

  reseal(keyId: string, actor: Actor): Promise<Answer<ResealCount>> {
    return this.#change(() => {
      this.#sealer.checkCurrent(keyId);
      const count = this.#providers.reseal();
      const details = { what: "model providers", resealed: count.resealed };
      if (count.resealed > 0) this.#audit.add(auditEntry(actor, "master_key.resealed", keyId, details));
      return count;
    });
  }

  #change<Value>(write: () => Value): Promise<Answer<Value>> {
    return answer(() => this.#commit(write));
  }

  /** Any change of settings may be the one that a paused session waits for. */
  #commit<Value>(write: () => Value): Value {
    const value = this.ctx.storage.transactionSync(write);
    if (this.#caps.hasPaused()) void this.ctx.storage.setAlarm(Date.now() + 1);
    return value;
  }

  async #ringBy(atMs: number): Promise<void> {
    if (atMs < ((await this.ctx.storage.getAlarm()) ?? Infinity)) await this.ctx.storage.setAlarm(atMs);
  }

  async #whyCapped(call: ModelCall): Promise<string | undefined> {
    const rates = await this.#prices.ratesOf(call.model, Date.now(), 0);
    return whyCapped(call, this.#caps.boundsOf(call, Date.now()), rates);
  }
}
