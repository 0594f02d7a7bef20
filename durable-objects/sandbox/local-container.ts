import { invariant } from "../../core/errors.ts";
import { LocalContainerState } from "../../core/protocol/local-containers.ts";

/** The part of `ctx.container` that the Sandbox object uses. */
export type SandboxContainer = Pick<
  Container,
  "running" | "images" | "start" | "monitor" | "destroy" | "setInactivityTimeout"
> & {
  getTcpPort(port: number): { fetch(request: Request): Promise<Response> };
};

/** The same interface over the local stack's confined processes. */
export class LocalContainer implements SandboxContainer {
  running = false;
  readonly images = { sandbox: "local" };
  readonly #url: string;
  readonly #headers: HeadersInit;
  #started: Promise<LocalContainerState> | undefined;

  constructor({ url, secret }: { url: string; secret: string }, name: string) {
    this.#url = new URL(`/containers/${encodeURIComponent(name)}`, url).href;
    this.#headers = { authorization: `Bearer ${secret}` };
  }

  /** Joins the container if it has outlived an earlier life of this object. */
  start(options?: ContainerStartupOptions): void {
    this.running = true;
    const body = JSON.stringify({ env: options?.env, labels: options?.labels });
    this.#started = this.#request("", { method: "PUT", body }).then((text) =>
      LocalContainerState.parse(JSON.parse(text)),
    );
  }

  async monitor(): Promise<void> {
    try {
      await this.#started;
      await this.#request("/exit");
    } finally {
      this.running = false;
    }
  }

  async destroy(): Promise<void> {
    await this.#request("", { method: "DELETE" });
    this.running = false;
  }

  /** A local container ends with the stack, so it needs no limit besides the daemon's own. */
  async setInactivityTimeout(): Promise<void> {}

  getTcpPort(): { fetch(request: Request): Promise<Response> } {
    return {
      fetch: async (request) => {
        invariant(this.#started, "the container was not started");
        const { origin } = await this.#started;
        return fetch(`${origin}${new URL(request.url).pathname}`, request);
      },
    };
  }

  async #request(path: string, init?: RequestInit): Promise<string> {
    const response = await fetch(`${this.#url}${path}`, { ...init, headers: this.#headers });
    const text = await response.text();
    if (!response.ok) throw new Error(text);
    return text;
  }
}
