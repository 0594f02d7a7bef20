// The daemon's routes, which core/protocol/link.ts lists. Each needs the secret that the Sandbox object started it with.
import { createHash, randomUUID, timingSafeEqual } from "node:crypto";
import { createReadStream, createWriteStream, renameSync, statSync } from "node:fs";
import { rm } from "node:fs/promises";
import { createServer, type IncomingMessage, type Server, type ServerResponse } from "node:http";
import { pipeline } from "node:stream/promises";
import { WebSocketServer } from "ws";
import { messageOf } from "../../core/errors.ts";
import type { Runner } from "../agent/runner.ts";
import { workspacePath } from "../workspace.ts";
import { build, receiveKinds } from "./builds.ts";
import { merge } from "./merges.ts";
import { Pools } from "./pools.ts";
import { ShardLink } from "./shard-link.ts";

const digestOf = (text: string): Buffer => createHash("sha256").update(text).digest();

export class Daemon {
  readonly server: Server;
  readonly #authorization: Buffer;
  readonly #pools = new Pools();
  readonly #links = new Map<string, ShardLink>();
  readonly #runner: Runner | undefined;
  #openRequests = 0;
  #lastBusyAtMs = performance.now();

  constructor(secret: string, runner: Runner | undefined) {
    this.#runner = runner;
    this.#authorization = digestOf(`Bearer ${secret}`);
    const sockets = new WebSocketServer({ noServer: true, clientTracking: false });
    // No time limits: uploads are large, and a kept connection that we closed could cost the caller a request.
    this.server = createServer({ requestTimeout: 0, keepAliveTimeout: 0 }, (request, response) =>
      this.#answer(request, response),
    );
    this.server.on("upgrade", (request, socket, head) => {
      const [area, name] = this.#pathOf(request) ?? [];
      const link = area === "sessions" ? runner : area === "links" && name && this.#linkOf(name);
      if (link) sockets.handleUpgrade(request, socket, head, (opened) => link.attach(opened));
      else socket.on("error", () => {}).end("HTTP/1.1 401 Unauthorized\r\ncontent-length: 0\r\n\r\n");
    });
  }

  idleMs(): number {
    const isBusy =
      this.#openRequests > 0 || this.#runner?.isIdle === false || this.#links.values().some((link) => !link.isIdle);
    if (isBusy) this.#lastBusyAtMs = performance.now();
    return performance.now() - this.#lastBusyAtMs;
  }

  /** Undefined without the secret. A name can hold nothing that leads out of its folder. */
  #pathOf({ headers, url }: IncomingMessage): string[] | undefined {
    if (!timingSafeEqual(digestOf(headers.authorization ?? ""), this.#authorization)) return undefined;
    return /^\/(\w+)(?:\/([\w-]+))?$/.exec(url ?? "")?.slice(1) ?? [];
  }

  #linkOf(shard: string): ShardLink {
    const link = this.#links.get(shard) ?? new ShardLink(this.#pools);
    this.#links.set(shard, link);
    return link;
  }

  async #answer(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const path = this.#pathOf(request);
    if (!path) {
      response.writeHead(401).end();
      return;
    }
    this.#openRequests++;
    try {
      await this.#serve(`${request.method} ${path[0]}`, path[1] ?? "", request, response);
      if (!response.headersSent) response.writeHead(204).end();
    } catch (error) {
      if (response.headersSent) response.destroy();
      else response.writeHead(500).end(`The sandbox failed: ${messageOf(error)}`);
    } finally {
      this.#openRequests--;
      this.#lastBusyAtMs = performance.now();
    }
  }

  async #serve(route: string, name: string, request: IncomingMessage, response: ServerResponse): Promise<void> {
    switch (route) {
      case "GET health":
        return;
      case "PUT bundles":
        await this.#pools.receiveBundle(name, request);
        return this.#reviewLinks();
      case "PUT inputs":
        return this.#receiveInput(name, request);
      case "GET outputs":
        return sendFile(workspacePath("outputs", name), response);
      case "PUT kinds":
        return receiveKinds(name, request);
      case "POST builds":
        response.end(JSON.stringify(await build(request, name)));
        return;
      case "GET builds":
        return sendFile(workspacePath("builds", name), response).finally(() =>
          rm(workspacePath("builds", name), { force: true }),
        );
      case "POST merges":
        return merge(request, response);
      default:
        response.writeHead(404).end(`The daemon has no route ${route}.`);
    }
  }

  async #receiveInput(lease: string, request: IncomingMessage): Promise<void> {
    // Under another name until it is whole, since a repeated upload may overlap with the job's read of the first.
    const partial = workspacePath("inputs", randomUUID());
    try {
      await pipeline(request, createWriteStream(partial));
      const link = this.#links.values().find((candidate) => candidate.receivedInput(lease));
      if (link) renameSync(partial, workspacePath("inputs", lease));
      link?.review();
    } finally {
      await rm(partial, { force: true });
    }
  }

  #reviewLinks(): void {
    for (const link of this.#links.values()) link.review();
  }
}

/** Leaves the answer empty when there is no such file. */
async function sendFile(path: string, response: ServerResponse): Promise<void> {
  const file = statSync(path, { throwIfNoEntry: false });
  if (file) await pipeline(createReadStream(path), response.writeHead(200, { "content-length": file.size }));
}
