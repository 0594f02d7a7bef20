// What the Worker and the Connections object both know of GitHub: what a token is for, and what its errors mean.
import { z } from "zod";
import { type ErrorCode, Refusal } from "../errors.ts";
import { cut } from "../json.ts";
import { failureOf, type Mask, readBody, retryAfterMsOf } from "./upstream.ts";

export const GITHUB_HEADERS = { accept: "application/vnd.github+json", "x-github-api-version": "2022-11-28" };

/** What GitHub asks of a client that its secondary limit has stopped without naming a time. */
const LIMIT_DEFAULT_WAIT_MS = 60_000;

type Permissions = Partial<
  Record<"metadata" | "contents" | "pull_requests" | "administration" | "workflows", "read" | "write">
>;

/** All that the token of one call may do. It narrows an App's token; a person's stays as it is. */
export interface TokenScope {
  /** `owner/name`. Absent only for listing repositories and for creating one. */
  repository?: string;
  permissions: Permissions;
  /** More, for an installation that has them. */
  ifGranted?: Permissions;
}

/** The `owner/name` that a git URL ends in. */
export function repositoryOfUrl(url: string): string {
  return new URL(url).pathname
    .replace(/\.git$/, "")
    .split("/")
    .slice(-2)
    .join("/");
}

/** GitHub takes a push that changes `.github/workflows` only with `workflows`. */
export function gitScopeOf(url: string, isPush: boolean): TokenScope {
  const repository = repositoryOfUrl(url);
  return isPush
    ? { repository, permissions: { contents: "write" }, ifGranted: { workflows: "write" } }
    : { repository, permissions: { contents: "read" } };
}

const Detail = z.union([
  z.string(),
  z.object({ message: z.string() }).transform(({ message }) => message),
  z.object({ field: z.string(), code: z.string() }).transform(({ field, code }) => `${field} is ${code}`),
]);
const Said = z.object({ message: z.string(), errors: z.array(Detail.catch("")).catch([]) });

/** Its message, with the reasons that a 422 lists. */
function wordsOf(body: unknown): string {
  const { data } = Said.safeParse(body);
  return data ? cut([data.message, ...data.errors].filter(Boolean).join(": "), 600) : "";
}

function limitWaitMsOf(response: Response, words: string): number | undefined {
  const { status, headers } = response;
  if (status !== 403 && status !== 429) return undefined;
  const isSpent = headers.get("x-ratelimit-remaining") === "0";
  const resetAtMs = Number(headers.get("x-ratelimit-reset")) * 1000;
  const untilResetMs = isSpent && resetAtMs > 0 ? Math.max(1000, resetAtMs - Date.now()) : undefined;
  const isLimit = isSpent || status === 429 || /rate limit/i.test(words);
  return retryAfterMsOf(response) ?? untilResetMs ?? (isLimit ? LIMIT_DEFAULT_WAIT_MS : undefined);
}

/** `advice` is by status, for what only the caller knows. It follows GitHub's own words. */
export async function readGitHubFailure(
  response: Response,
  mask: Mask,
  advice: Record<number, string | undefined>,
): Promise<Refusal> {
  const { status } = response;
  const body = await readBody(response, mask).catch(() => null);
  const words = wordsOf(body);
  const general = failureOf("GitHub", response, body, mask);
  const failure = (code: ErrorCode, next = "", more = {}): Refusal =>
    new Refusal({
      code,
      message: `GitHub answered ${status}${words && ` (${words})`}. ${next}`.trim(),
      details: { ...Object(general.details), ...more },
    });

  const retryAfterMs = limitWaitMsOf(response, words);
  if (retryAfterMs !== undefined) {
    const next = `That is its rate limit. Try again in ${Math.ceil(retryAfterMs / 1000)} seconds.`;
    return failure("upstream_failed", next, { retryAfterMs });
  }
  if (status >= 500) return failure(general.code, "The fault is on its side. Try again shortly.");
  return failure(status === 404 ? "not_found" : general.code, advice[status]);
}

/** Whether GitHub answered with that status and, where they are given, in those words. */
export function isGitHubFailure(error: unknown, status: number, words = /(?:)/): boolean {
  return error instanceof Refusal && Object(error.details).status === status && words.test(error.message);
}
