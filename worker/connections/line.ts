// One caller's way to one connection. Every request to the service leaves through here, and only under its base URL.
import { aliasOf, type Names } from "../../core/access/access.ts";
import type { TokenScope } from "../../core/connections/github.ts";
import { isUnder, type Outgoing } from "../../core/connections/request.ts";
import { Mask, USER_AGENT } from "../../core/connections/upstream.ts";
import { refuse, unwrap } from "../../core/errors.ts";
import { cut } from "../../core/json.ts";
import { CONNECTION_CALL_DEFAULT_MS } from "../../core/limits.ts";
import { fetchOutside } from "../../core/outbound.ts";
import { connectionsOfOrganization } from "../../core/placement.ts";
import type { Opened, Wanted } from "../../durable-objects/connections/connections.ts";
import type { ProjectContext } from "../operations/handler.ts";

const REDIRECTS_MAX_COUNT = 5;

/** Stops the clock while a person is waited for, and then starts it anew. */
type Pause = <Value>(wait: Promise<Value>) => Promise<Value>;

export function refuseUnknownConnection(name: string): never {
  refuse("not_found", `There is no connection ${JSON.stringify(cut(name, 200))} that you have access to.`);
}

/** It goes by the caller's access alone: which of its names exist must not decide whose account is used. */
function nameFor(alias: string, names: Names): string {
  if (names === "*" || names.has(alias)) return alias;
  const [only, ...others] = [...names].filter((name) => aliasOf(name) === alias);
  if (only === undefined) refuseUnknownConnection(alias);
  if (others.length === 0) return only;
  const choices = cut([only, ...others].join(", "), 300);
  refuse("invalid_request", `"${alias}" stands for several connections: ${choices}. Call one by its full name.`);
}

async function open({ env, principal, project }: ProjectContext, wanted: Wanted): Promise<Opened> {
  return (
    unwrap(await project.connections().open(wanted)) ??
    unwrap(await connectionsOfOrganization(env, principal.organizationId).open(wanted)) ??
    refuseUnknownConnection(wanted.name)
  );
}

export class Line {
  readonly name: string;
  readonly mask = new Mask();
  opened: Opened;
  readonly #context: ProjectContext;
  readonly #wanted: Wanted;

  private constructor(context: ProjectContext, wanted: Wanted, opened: Opened) {
    this.name = wanted.name;
    this.opened = opened;
    this.#context = context;
    this.#wanted = wanted;
    this.mask.add(opened.proof?.secrets ?? []);
  }

  static async open(context: ProjectContext, alias: string, action?: string, scope?: TokenScope): Promise<Line> {
    const { access, caller } = context.principal;
    const name = nameFor(alias, access.connections);
    const wanted: Wanted = {
      projectId: context.project.projectId,
      memberId: caller.kind === "member" ? caller.id : "",
      name,
      action,
      scope,
      policies: access.toolPolicies.get(aliasOf(name)) ?? [],
    };
    return new Line(context, wanted, await open(context, wanted));
  }

  /** After a wait, with the credential as it is now. */
  async reopen(change: Pick<Wanted, "isAllowed" | "refused">): Promise<void> {
    const { owner, service } = this.opened;
    this.opened = await open(this.#context, Object.assign(this.#wanted, change));
    this.mask.add(this.opened.proof?.secrets ?? []);
    if (this.opened.owner !== owner || JSON.stringify(this.opened.service) !== JSON.stringify(service))
      refuse("unavailable", `${this.name} was changed during this call, which was not made. Call it again.`);
  }

  /** Gives `work` a signal that aborts at the connection's timeout, or at the run's deadline. */
  async within<Result>(
    work: (signal: AbortSignal, timeoutMs: number, pause: Pause) => Promise<Result>,
    maxMs = Infinity,
  ): Promise<Result> {
    const { timeoutMs = CONNECTION_CALL_DEFAULT_MS } = this.opened.service;
    const leftMs = Math.min(timeoutMs, maxMs, (this.#context.principal.run?.deadlineAtMs ?? Infinity) - Date.now());
    if (leftMs <= 0) refuse("upstream_failed", `No time was left to call ${this.name}.`);
    const controller = new AbortController();
    let timer = setTimeout(() => controller.abort(), leftMs);
    let pauses = 0;
    const pause: Pause = (wait) => {
      pauses++;
      clearTimeout(timer);
      return wait.finally(() => {
        if (--pauses === 0) timer = setTimeout(() => controller.abort(), leftMs);
      });
    };
    try {
      return await work(controller.signal, leftMs, pause);
    } finally {
      // A pause that outlasts the work must not start the clock again.
      pauses = Infinity;
      clearTimeout(timer);
    }
  }

  /** A token that gets a 401 is renewed, and the request is sent once more. */
  async send(request: Outgoing, signal: AbortSignal): Promise<Response> {
    const refused = this.opened.proof?.value;
    const { response, hops } = await this.#follow(request, signal);
    // After a redirect, the first request may have taken effect.
    if (response.status !== 401 || !this.opened.canRenew || (hops > 0 && request.method !== "GET")) return response;
    await this.reopen({ refused });
    if (!this.opened.proof || this.opened.proof.value === refused) return response;
    await response.body?.cancel();
    return (await this.#follow(request, signal)).response;
  }

  async #follow(first: Outgoing, signal: AbortSignal): Promise<{ response: Response; hops: number }> {
    for (let request = first, hops = 0; ; hops++) {
      const response = await this.#fetch(request, signal);
      const { status } = response;
      const location =
        !first.staysPut && [301, 302, 303, 307, 308].includes(status) && response.headers.get("location");
      const url = location && URL.parse(location, request.url.href);
      // After a 301 or a 302, clients disagree on whether to repeat a write or to make it a GET, which would lose it.
      const isClear = status > 302 || request.method === "GET" || request.method === "HEAD";
      if (!url || !isClear || !isUnder(this.opened.service.baseUrl, url) || hops === REDIRECTS_MAX_COUNT)
        return { response, hops };
      await response.body?.cancel();
      request = status === 303 ? { url, method: "GET", headers: request.headers } : { ...request, url };
    }
  }

  #fetch({ url: target, method, headers: own, body }: Outgoing, signal: AbortSignal): Promise<Response> {
    const { service, proof } = this.opened;
    const url = new URL(target);
    const headers = new Headers({ "user-agent": USER_AGENT, accept: "application/json, */*;q=0.8" });
    for (const [name, value] of [...Object.entries(service.headers ?? {}), ...own]) headers.set(name, value);
    if (proof) (proof.place === "query" ? url.searchParams : headers).set(proof.name, proof.value);
    return fetchOutside(url, { method, headers, body, signal }, this.opened);
  }
}
