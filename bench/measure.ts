import { Agent, request } from "node:http";
import { text } from "node:stream/consumers";

export interface Timing {
  p50Ms: number;
  p99Ms: number;
  perSecond: number;
}

export interface Load {
  count: number;
  inFlight?: number;
  maxMs?: number;
}

/** A phase also ends after this, so that a slow machine still finishes. */
const PHASE_MAX_MS = 10_000;

export async function measure(
  { count, inFlight = 1, maxMs = PHASE_MAX_MS }: Load,
  once: (index: number) => Promise<unknown>,
): Promise<Timing> {
  const samples: number[] = [];
  const beganMs = performance.now();
  let started = 0;
  const lane = async (): Promise<void> => {
    while (started < count && performance.now() - beganMs < maxMs) {
      const fromMs = performance.now();
      await once(started++);
      samples.push(performance.now() - fromMs);
    }
  };
  await Promise.all(Array.from({ length: inFlight }, lane));
  const perSecond = (samples.length * 1000) / (performance.now() - beganMs);
  return { p50Ms: percentile(samples, 0.5), p99Ms: percentile(samples, 0.99), perSecond };
}

export function percentile(samples: number[], share: number): number {
  return samples.toSorted((a, b) => a - b)[Math.ceil(samples.length * share) - 1] ?? Number.NaN;
}

export function report(label: string, value: number, unit: string): void {
  console.log(
    `| ${label.padEnd(58)} | ${`${value.toFixed(Number.isInteger(value) ? 0 : value < 10 ? 2 : value < 100 ? 1 : 0)} ${unit}`.padStart(14)} |`,
  );
}

const agent = new Agent({ keepAlive: true, timeout: 4000 });

/** Lighter than fetch, since the load shares the machine with the stack. */
function send(method: string, url: string, headers: Record<string, string>, body?: string): Promise<string> {
  return new Promise((resolve, reject) => {
    request(url, { method, agent, headers }, async (response) => {
      const answer = await text(response);
      if (Number(response.statusCode) < 300) resolve(answer);
      else reject(new Error(`${response.statusCode}: ${answer.slice(0, 500)}`));
    })
      .on("error", reject)
      .end(body);
  });
}

export const get = (url: string, headers: Record<string, string>): Promise<string> => send("GET", url, headers);

export const post = (url: string, body: string, headers: Record<string, string>): Promise<string> =>
  send("POST", url, headers, body);
