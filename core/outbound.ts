// The Worker's requests to addresses that users name. Cloudflare's own fetch cannot reach a private network. Locally
// it can, so the stack binds a service that connects to public addresses alone, whatever a name resolves to.
import { env } from "cloudflare:workers";
import ipaddr from "ipaddr.js";
import { whyNotPublic } from "./addresses.ts";
import { refuse } from "./errors.ts";

export interface Reach {
  /** True for the operator's own organization alone. */
  mayReachPrivate: boolean;
}

/** Refuses what the URL's own text rules out. Where a name leads is known only on connecting. */
export function checkOutsideUrl(given: string | URL, { mayReachPrivate }: Reach): URL {
  const url = URL.parse(String(given));
  if (url?.protocol !== "https:" && url?.protocol !== "http:")
    refuse("invalid_request", "An address must be a whole URL that starts with https:// or http://.");
  if (url.username || url.password) refuse("invalid_request", "A URL must not hold a user name or a password.");
  const host = url.hostname.replace(/^\[|\]$/g, "");
  const reason = !mayReachPrivate && ipaddr.isValid(host) && whyNotPublic(host, []);
  if (reason) refuse("forbidden", `${host} is ${reason}, and this organization may reach only the public internet.`);
  return url;
}

/**
 * A redirect is given back as it came: to follow it, call again with what may go to the new address.
 * Refuses with `upstream_failed` when no answer comes. Bound the wait with `init.signal`.
 */
export async function fetchOutside(given: string | URL, init: RequestInit, reach: Reach): Promise<Response> {
  const url = checkOutsideUrl(given, reach);
  const request = new Request(url, { ...init, redirect: "manual" });
  const network = reach.mayReachPrivate ? undefined : (env as { PUBLIC_NETWORK?: Fetcher }).PUBLIC_NETWORK;
  try {
    return await (network ? network.fetch(request) : fetch(request));
  } catch {
    // The runtime's own message may quote the URL, and a key with it.
    if (init.signal?.aborted) refuse("upstream_failed", `${url.host} did not answer in time.`);
    const hint = reach.mayReachPrivate ? "" : " This organization may reach only the public internet.";
    refuse("upstream_failed", `${url.host} could not be reached, or closed the connection without an answer.${hint}`);
  }
}

/** Reading its body fails past the limit, which counts what arrives once it is decompressed. */
export function bounded(response: Response, maxBytes: number): Response {
  let bytes = 0;
  const limit = new TransformStream<Uint8Array, Uint8Array>({
    transform(chunk, controller): void {
      bytes += chunk.length;
      if (bytes > maxBytes) throw new Error("its answer is too large");
      controller.enqueue(chunk);
    },
  });
  return new Response(response.body?.pipeThrough(limit), response);
}
