// One container's life. Requests pass through to its daemon, once that is ready; the daemon exits when it is idle.
import { DurableObject } from "cloudflare:workers";
import { invariant, messageOf } from "../../core/errors.ts";
import { newToken } from "../../core/ids.ts";
import { indexOfObject, Placement, projectOfObject } from "../../core/placement.ts";
import { DAEMON_PORT } from "../../core/protocol/link.ts";
import type { Env } from "../env.ts";
import { agentVariables, interceptEgress, requireConfinement } from "./agent-network.ts";
import { LocalContainer, type SandboxContainer } from "./local-container.ts";

const READY_TIMEOUT_MS = 60_000;
const READY_PROBE_MS = 25;
const START_MAX_TRIES = 3;

/** The most that Cloudflare allows. It ends a container whose daemon hangs. */
const INACTIVITY_TIMEOUT_MS = 6 * 3_600_000;

export class Sandbox extends DurableObject<Env> {
  readonly #container: SandboxContainer;
  readonly #secret: string;
  #readying: Promise<void> | undefined;
  #exitReason: string | undefined;

  constructor(ctx: DurableObjectState, env: Env) {
    super(ctx, env);
    const container = env.LOCAL_CONTAINERS ? new LocalContainer(env.LOCAL_CONTAINERS, `${ctx.id.name}`) : ctx.container;
    invariant(container, "the Sandbox class has no container in wrangler.toml");
    this.#container = container;
    // Stored, since a container outlives a reset of its object.
    this.#secret = ctx.storage.kv.get<string>("daemon_secret") ?? newToken();
    if (container.running) void ctx.blockConcurrencyWhile(() => container.setInactivityTimeout(INACTIVITY_TIMEOUT_MS));
  }

  override async fetch(request: Request): Promise<Response> {
    try {
      this.#readying ??= this.#becomeReady().finally(() => {
        this.#readying = undefined;
      });
      await this.#readying;
      return await this.#forward(new Request(request));
    } catch (error) {
      return new Response(`The sandbox did not answer: ${messageOf(error)}`, { status: 503 });
    }
  }

  /** The next request starts another. */
  stop(): Promise<void> {
    return this.#container.destroy();
  }

  /** With its storage. */
  async delete(): Promise<void> {
    await this.stop();
    await this.ctx.storage.deleteAll();
  }

  #forward(request: Request): Promise<Response> {
    request.headers.set("authorization", `Bearer ${this.#secret}`);
    return this.#container.getTcpPort(DAEMON_PORT).fetch(request);
  }

  /** The probe also puts off the daemon's idle exit, so that the request after it finds the daemon there. */
  async #becomeReady(): Promise<void> {
    const deadline = AbortSignal.timeout(READY_TIMEOUT_MS);
    for (let starts = 0; ; await scheduler.wait(READY_PROBE_MS)) {
      if (!this.#container.running) {
        if (++starts > START_MAX_TRIES) throw new Error(`it stopped as it started (${this.#exitReason})`);
        await this.#start();
      }
      try {
        const { status } = await this.#forward(new Request("http://sandbox/health", { signal: deadline }));
        if (status === 204) return;
        throw new Error(`its daemon answered ${status}`);
      } catch (error) {
        if (deadline.aborted) throw error;
      }
    }
  }

  async #start(): Promise<void> {
    const kind = this.ctx.id.name?.split("/")[1] ?? "";
    const network = await this.#networkOf(kind);
    // What an agent wrote reaches no more than the agent does.
    const isAgent = network === "gateway";
    if (isAgent) requireConfinement(this.env);
    const image = this.#container.images.sandbox;
    invariant(image, "wrangler.toml has no image named sandbox");
    this.ctx.storage.kv.put("daemon_secret", this.#secret);
    await this.ctx.storage.sync();
    this.#container.start({
      image,
      instance: "standard-1",
      enableInternet: kind !== "git" && !isAgent,
      env: {
        FOLDWORK_DAEMON_SECRET: this.#secret,
        FOLDWORK_IDLE_SECONDS: String(this.env.SANDBOX_IDLE_SECONDS),
        ...(isAgent && agentVariables(this.env)),
      },
      labels: { kind, network },
    });
    this.#container.monitor().then(
      () => {
        this.#exitReason = "its daemon exited";
      },
      (error) => {
        this.#exitReason = messageOf(error);
      },
    );
    if (isAgent && !this.env.LOCAL_CONTAINERS) await interceptEgress(this.ctx);
    await this.#container.setInactivityTimeout(INACTIVITY_TIMEOUT_MS);
  }

  async #networkOf(kind: string): Promise<"private" | "public" | "gateway"> {
    if (kind === "agent") return "gateway";
    if (kind === "git") return "public";
    const project = new Placement(this.env, projectOfObject(this.ctx.id)).project();
    const drafter = kind === "draft" ? await project.drafterOf(indexOfObject(this.ctx.id)) : undefined;
    if (drafter === "agent") return "gateway";
    // Any member may write a draft, where nobody but an owner is trusted with the operator's network.
    return drafter !== "member" && (await project.identity()).isOperator ? "private" : "public";
  }
}
