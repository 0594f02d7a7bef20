// The connections of one project, with its members' own, or those of one organization. The Worker makes the calls:
// this object only says where to, under which policy and with which credential.

import { DurableObject } from "cloudflare:workers";
import { createHmac } from "node:crypto";
import { eq } from "drizzle-orm";
import { type ToolPolicy, verdictOf } from "../../core/access/tool-policy.ts";
import { type Actor, auditEntry } from "../../core/audit.ts";
import { type Proof, proofOf } from "../../core/connections/credential.ts";
import type { TokenScope } from "../../core/connections/github.ts";
import { type Auth, isGitAction, type Service, type Settings } from "../../core/connections/settings.ts";
import { CONNECTION_CALLBACK_PATH } from "../../core/console-paths.ts";
import { query } from "../../core/database.ts";
import { type Answer, answer, refuse } from "../../core/errors.ts";
import { newId, newToken } from "../../core/ids.ts";
import { OWN_CONNECTIONS_MAX_COUNT } from "../../core/limits.ts";
import { isCodeHostAction } from "../../core/operations/code-hosts.ts";
import type { ConnectionChange, ConnectionView } from "../../core/operations/connections.ts";
import type { ConsentView } from "../../core/operations/connectors.ts";
import type { Reach } from "../../core/outbound.ts";
import { directoryOf, Placement, projectOfObject } from "../../core/placement.ts";
import { members } from "../../core/schema/directory.ts";
import { type ResealCount, sealerOf } from "../../core/sealing.ts";
import type { Env } from "../env.ts";
import { AuditOutbox } from "../shared/audit-outbox.ts";
import { migrate } from "../shared/migrate.ts";
import { AskNews } from "./ask-news.ts";
import { type Answerer, type Ask, Asks, type Outcome, type Settled } from "./asks.ts";
import { Authorizations, type Begun, checkUnchanged, exchangeCode } from "./authorizations.ts";
import { changedRow } from "./changes.ts";
import { Consents } from "./consents.ts";
import { alertOfExpiry } from "./expiry-alerts.ts";
import { mintInstallationToken } from "./github.ts";
import { canRenew, isUsable, Renewals, withTokens } from "./renewals.ts";
import { SCHEMA } from "./schema.ts";
import { type Standing, standingOf, viewOf } from "./standing.ts";
import { ConnectionTable, type Key, type Row } from "./table.ts";

export interface Wanted extends Key {
  projectId: string;
  /** Absent where the actions are being listed. */
  action?: string;
  /** Set for a call of Foldwork's own to a code host, in place of one of the connection's operations. */
  scope?: TokenScope;
  /** Of the caller's roles. */
  policies: ToolPolicy[];
  /** Set once a person has allowed the call. */
  isAllowed?: boolean;
  /** A proof that the service has just answered with 401. */
  refused?: string;
}

export interface Opened extends Reach {
  owner: ConnectionView["owner"];
  /** For a call, with that one operation. */
  service: Service;
  /** The connection's and the roles'. */
  policies: ToolPolicy[];
  /** Absent until the policies let the call go. */
  proof?: Proof;
  canRenew: boolean;
}

interface Added {
  view: ConnectionView;
  auth?: Auth;
  hasClient: boolean;
}

function refuseUnknown(name: string): never {
  refuse("not_found", `There is no connection "${name}".`);
}

export class Connections extends DurableObject<Env> {
  /** A project's id or an organization's. */
  readonly #scopeId = projectOfObject(this.ctx.id);
  readonly #isOrganizations = this.#scopeId.startsWith("org_");
  readonly #sealer = sealerOf(this.env);
  readonly #audit = new AuditOutbox(this.ctx.storage.kv, this.#scopeId, () =>
    this.#isOrganizations ? directoryOf(this.env) : new Placement(this.env, this.#scopeId).database(),
  );
  readonly #table = new ConnectionTable(this.ctx.storage, this.#sealer, this.#scopeId);
  readonly #renewals = new Renewals(this.#table, this.#audit);
  readonly #authorizations = new Authorizations(this.ctx.storage.sql);
  readonly #asks: Asks = new Asks(this.#audit, () => this.#askNews.tell());
  readonly #askNews = new AskNews(this.ctx, this.env, this.#asks);
  readonly #consents = new Consents(this.ctx.storage.sql, this.#audit);

  constructor(ctx: DurableObjectState, env: Env) {
    super(ctx, env);
    migrate(ctx.storage, SCHEMA);
  }

  list(memberId: string, after: string, limit: number, sharedWith?: string): ConnectionView[] {
    return this.#table.list(memberId, after, limit, sharedWith).map((row) => this.#viewOf(row));
  }

  get(key: Key): Promise<Answer<ConnectionView & { settings: Settings }>> {
    return answer(() => {
      const row = this.#table.get(key) ?? refuseUnknown(key.name);
      return { ...this.#viewOf(row), settings: row.settings };
    });
  }

  /** All or none. */
  set(memberId: string, changes: ConnectionChange[], reach: Reach, actor: Actor): Promise<Answer<ConnectionView[]>> {
    // An alias goes before the names that take from it.
    const sorted = changes.toSorted((a, b) => Number(a.name.includes("/")) - Number(b.name.includes("/")));
    return this.#change(() => sorted.map((change) => this.#set(memberId, change, reach, actor)));
  }

  /** It replaces nothing. One of that name and base URL is left as it is. */
  add(change: ConnectionChange, reach: Reach, actor: Actor): Promise<Answer<Added>> {
    return this.#change(() => {
      const key = { memberId: "", name: change.name };
      if (!this.#table.get(key)) this.#set("", change, reach, actor);
      const standing = standingOf(this.#table, this.#rowOrNew(key));
      if (standing.settings.baseUrl !== change.baseUrl)
        refuse("wrong_state", `There is a connection "${change.name}" already. Choose another name.`);
      return { view: viewOf(standing), auth: standing.settings.auth, hasClient: Boolean(standing.credential.clientId) };
    });
  }

  share(name: string, add: string[], remove: string[], actor: Actor): Promise<Answer<ConnectionView>> {
    return this.#change(() => {
      const row = this.#table.get({ memberId: "", name }) ?? refuseUnknown(name);
      const projects = [...new Set([...(row.projects ?? []), ...add])].filter((id) => !remove.includes(id));
      return this.#put({ ...row, projects }, actor, "connection.shared", { projects });
    });
  }

  delete(key: Key, actor: Actor): Promise<Answer<void>> {
    return this.#change(() => this.#delete(this.#table.get(key) ?? refuseUnknown(key.name), actor));
  }

  /** For one who has no membership in the project. An owner of the organization needs none, and keeps theirs. */
  async forgetMember(memberId: string, actor: Actor): Promise<void> {
    if (!memberId || this.#table.list(memberId, "", 1).length + this.consents(memberId, "", 1).length === 0) return;
    const [member] = await query(
      directoryOf(this.env).select({ role: members.role }).from(members).where(eq(members.id, memberId)),
    );
    if (member?.role === "owner") return;
    this.ctx.storage.transactionSync(() => {
      for (const row of this.#table.list(memberId, "", OWN_CONNECTIONS_MAX_COUNT)) this.#delete(row, actor);
      this.#consents.forget(memberId);
    });
  }

  /** A name that takes its settings from another need not exist yet. */
  authorize(key: Key, actor: Actor, loopbackPort?: number): Promise<Answer<Begun>> {
    return answer(() => {
      const standing = standingOf(this.#table, this.#rowOrNew(key));
      if (!standing.service) refuseUnknown(key.name);
      return this.#authorizations.begin(
        standing,
        actor.id,
        this.env.PUBLIC_URL + CONNECTION_CALLBACK_PATH,
        loopbackPort,
      );
    });
  }

  finishAuthorizing(memberId: string, url: string, actor: Actor): Promise<Answer<ConnectionView>> {
    return answer(async () => {
      const { searchParams } = new URL(url);
      const pending = this.#authorizations.take(searchParams.get("state") ?? "", actor.id, memberId);
      const standing = (): Standing => standingOf(this.#table, this.#rowOrNew(pending));
      const tokens = await exchangeCode(standing(), pending, searchParams, this.#reach());
      return this.ctx.storage.transactionSync(() => {
        const now = standing();
        checkUnchanged(now, pending);
        // The last grant's refresh token may be of another account.
        const { refreshToken: _, ...credential } = now.held?.credential ?? {};
        const held = withTokens({ id: newId("crd"), destination: pending.destination, credential }, tokens);
        return this.#put({ ...now.row, sealed: this.#table.seal(now.row, held) }, actor, "connection.authorized");
      });
    });
  }

  /** A member's own goes before the project's. Undefined where this object has none for that project. */
  open(wanted: Wanted): Promise<Answer<Opened | undefined>> {
    return answer(() => this.#open(wanted, false));
  }

  /** The same for the same text, and not to be guessed by anyone outside. It shows that a write was this project's. */
  mark(text: string): string {
    const { kv } = this.ctx.storage;
    if (!kv.get("mark key")) kv.put("mark key", newToken());
    return createHmac("sha256", String(kv.get("mark key")))
      .update(text)
      .digest("hex")
      .slice(0, 20);
  }

  ask(ask: Ask): Promise<Answer<Settled>> {
    return answer(() => this.#asks.wait(ask));
  }

  settleAsk(key: string, outcome: Outcome, by?: Settled["by"]): void {
    this.#asks.settle(key, outcome, by);
  }

  asks(by: Answerer, after: string, limit: number): (Ask & { id: string })[] {
    return this.#asks.list(by, after, limit);
  }

  openAsk(id: string): (Ask & { id: string }) | undefined {
    return this.#asks.get(id);
  }

  override alarm(): void {
    this.#askNews.alarm();
  }

  answer(askId: string, allowed: boolean, by: Answerer): Promise<Answer<void>> {
    return answer(() => this.#asks.answer(askId, allowed, by));
  }

  hasConsent(memberId: string, agent: string, hash: string): boolean {
    return this.#consents.has(memberId, agent, hash);
  }

  consents(memberId: string, after: string, limit: number): ConsentView[] {
    return this.#consents.list(memberId, after, limit);
  }

  giveConsent(memberId: string, agent: string, hash: string): Promise<Answer<void>> {
    return this.#change(() => this.#consents.give(memberId, agent, hash));
  }

  withdrawConsent(memberId: string, agent: string): Promise<Answer<void>> {
    return this.#change(() => this.#consents.withdraw(memberId, agent));
  }

  flushAudit(): Promise<Answer<void>> {
    return answer(() => this.#audit.flush());
  }

  reseal(keyId: string, actor: Actor): Promise<Answer<ResealCount>> {
    return this.#change(() => {
      this.#sealer.checkCurrent(keyId);
      const count = this.#table.reseal();
      const details = { what: "connections", resealed: count.resealed };
      if (count.resealed > 0) this.#audit.add(auditEntry(actor, "master_key.resealed", keyId, details));
      return count;
    });
  }

  /** After a renewal everything is read again, since anything may have changed while it took. */
  async #open(wanted: Wanted, wasRenewed: boolean): Promise<Opened | undefined> {
    const { memberId, name, action, scope } = wanted;
    const row = (memberId && this.#table.get({ memberId, name })) || this.#table.get({ memberId: "", name });
    if (!row || (this.#isOrganizations && !row.projects?.includes(wanted.projectId))) return undefined;
    const standing = standingOf(this.#table, row);
    const { service, credential, status, problem } = standing;
    if (status === "expired") await alertOfExpiry(this.env, wanted.projectId, standing);
    if (!service || status !== "ready") refuse("wrong_state", `${name} is ${status}. ${problem}`, { status });

    const { operations = {}, kind } = service;
    const called = action !== undefined && Object.hasOwn(operations, action) && operations[action];
    const policies = [...standing.policies, ...wanted.policies];
    const opened: Opened = {
      ...this.#reach(),
      // With no account, a member's own is the project's by another name, and the member must not answer its asks.
      owner: row.memberId && service.auth.type === "none" ? "project" : viewOf(standing).owner,
      service: called ? { ...service, operations: { [action]: called } } : service,
      policies,
      canRenew: canRenew(standing),
    };
    const verdict = action === undefined ? "allow" : verdictOf(policies, action);
    const isKnown = kind === "mcp" || called || isGitAction(service, action) || isCodeHostAction(service, action);
    if (verdict === "deny" || (verdict === "ask" && !wanted.isAllowed) || !isKnown) return opened;
    if (scope && service.auth.type === "github_app") {
      const token = await mintInstallationToken(service.baseUrl, credential, opened, scope);
      return { ...opened, proof: proofOf(service.auth, token) };
    }

    const proof = proofOf(service.auth, credential);
    const wasRefused = wanted.refused !== undefined && proof?.value === wanted.refused;
    const isSpent = opened.canRenew && credential.accessToken === undefined;
    const renewal = wasRenewed && !isSpent ? undefined : this.#renewals.renew(standing, wasRefused, opened);
    if (!renewal) return { ...opened, proof };
    await renewal.catch((error) => {
      // An early renewal may fail while the token is still good.
      if (wasRefused || !isUsable(credential)) throw error;
    });
    return this.#open(wanted, true);
  }

  #change<Value>(write: () => Value): Promise<Answer<Value>> {
    return answer(() => this.ctx.storage.transactionSync(write));
  }

  #set(memberId: string, change: ConnectionChange, reach: Reach, actor: Actor): ConnectionView {
    const { name, baseUrl, gitUrl, toolPolicy, approvers, projects } = change;
    this.ctx.storage.kv.put("reach", reach);
    const row = changedRow(this.#table, this.#rowOrNew({ memberId, name }), change, reach);
    const changed = Object.keys(change).filter((field) => field !== "name");
    return this.#put(row, actor, "connection.set", { changed, baseUrl, gitUrl, toolPolicy, approvers, projects });
  }

  #put(changed: Row, actor: Actor, action: string, details?: object): ConnectionView {
    const row = { ...changed, updatedAtMs: Date.now() };
    this.#table.put(row);
    this.#audit.add(auditEntry(actor, action, row.name, { ...details, memberId: row.memberId || undefined }));
    return this.#viewOf(row);
  }

  #delete(row: Row, actor: Actor): void {
    this.#table.delete(row);
    this.#audit.add(auditEntry(actor, "connection.deleted", row.name, { memberId: row.memberId || undefined }));
  }

  #rowOrNew({ memberId, name }: Key): Row {
    const projects = this.#isOrganizations ? [] : undefined;
    return this.#table.get({ memberId, name }) ?? { memberId, name, settings: {}, projects, updatedAtMs: Date.now() };
  }

  #viewOf(row: Row): ConnectionView {
    return viewOf(standingOf(this.#table, row));
  }

  #reach(): Reach {
    return this.ctx.storage.kv.get<Reach>("reach") ?? { mayReachPrivate: false };
  }
}
