// Octokit over a connection's line. Octokit knows the routes and their types, and never sees the credential.
import { request } from "@octokit/request";
import type { Endpoints } from "@octokit/types";
import type { z } from "zod";
import { GITHUB_HEADERS, readGitHubFailure } from "../../../core/connections/github.ts";
import { isUnder, urlUnder } from "../../../core/connections/request.ts";
import { readBody, USER_AGENT } from "../../../core/connections/upstream.ts";
import { invariant, Refusal, refuse } from "../../../core/errors.ts";
import { describeIssues } from "../../../core/issues.ts";
import type { Page } from "../../../core/operations/contract.ts";
import type { Line } from "../../connections/line.ts";
import { refuseCursor } from "../../operations/handler.ts";
import type { Paging } from "../code-host.ts";

const PAGE_MAX_ITEMS = 100;
/** How much of a list is read to find something in it. */
const SEARCH_MAX_ITEMS = 3000;

type Route = keyof Endpoints;
type ParametersOf<Name extends Route> = Endpoints[Name]["parameters"];

/** The compiler holds each reader to what GitHub's OpenAPI description says of the route. */
type Reader<Name extends Route, Output, Input> = z.ZodType<Output, Input> &
  (Endpoints[Name]["response"]["data"] extends Input ? unknown : "GitHub's answer does not fit this reader");

export function partsOf(repository: string): { owner: string; repo: string } {
  const [owner = "", repo = ""] = repository.split("/");
  return { owner, repo };
}

export class GitHubApi {
  readonly #line: Line;

  constructor(line: Line) {
    this.#line = line;
  }

  get isApp(): boolean {
    return this.#line.opened.service.auth.type === "github_app";
  }

  async call<Name extends Route, Output, Input>(
    route: Name,
    parameters: ParametersOf<Name>,
    reader: Reader<Name, Output, Input>,
  ): Promise<Output> {
    return (await this.#request(route, parameters, reader)).value;
  }

  /** A cursor counts items, so the size of a page may change along the way. */
  async page<Name extends Route, Item, Input>(
    route: Name,
    parameters: ParametersOf<Name>,
    reader: Reader<Name, Item[], Input>,
    { limit, cursor = "0" }: Paging,
  ): Promise<Page<Item>> {
    const offset = /^\d{1,9}$/.test(cursor) ? Number(cursor) : refuseCursor();
    for (let size = Math.min(limit, PAGE_MAX_ITEMS); ; size = Math.ceil(size / 4)) {
      const page = Math.floor(offset / size) + 1;
      try {
        const { value, hasMore } = await this.#request(route, { ...parameters, per_page: size, page }, reader);
        return { items: value.slice(offset % size), nextCursor: hasMore ? String(page * size) : null };
      } catch (error) {
        if (size === 1 || !(error instanceof Refusal) || error.code !== "too_large") throw error;
      }
    }
  }

  async *all<Name extends Route, Item, Input>(
    route: Name,
    parameters: ParametersOf<Name>,
    reader: Reader<Name, Item[], Input>,
  ): AsyncGenerator<Item> {
    for (let cursor: string | null = "0"; cursor !== null; ) {
      if (Number(cursor) >= SEARCH_MAX_ITEMS)
        refuse("too_large", `The pull request has over ${SEARCH_MAX_ITEMS} reviews or comments, which is the limit.`);
      const page: Page<Item> = await this.page(route, parameters, reader, { limit: PAGE_MAX_ITEMS, cursor });
      yield* page.items;
      cursor = page.nextCursor;
    }
  }

  async #request<Output>(
    route: string,
    parameters: object,
    reader: z.ZodType<Output>,
  ): Promise<{ value: Output; hasMore: boolean }> {
    const { name, opened } = this.#line;
    const { data, headers } = await request(route, {
      ...parameters,
      baseUrl: opened.service.baseUrl.replace(/\/$/, ""),
      headers: { ...GITHUB_HEADERS, "user-agent": USER_AGENT },
      request: { fetch: (url: string, init: RequestInit) => this.#fetch(new URL(url), init) },
    }).catch((error: Error) => {
      throw error.cause ?? error;
    });
    const read = reader.safeParse(data);
    if (!read.success) {
      const problem = describeIssues(read.error.issues.slice(0, 1), "answer");
      refuse("upstream_refused", `${name} does not answer as GitHub's API does. Check its baseUrl. ${problem}`);
    }
    return { value: read.data, hasMore: /rel="next"/.test(headers.link ?? "") };
  }

  /** Octokit gets only a success, which is within the size limit and masked. */
  #fetch(url: URL, { method = "GET", headers, body }: RequestInit): Promise<Response> {
    const line = this.#line;
    const { name, mask } = line;
    invariant(isUnder(line.opened.service.baseUrl, url), "a request left the connection's base URL");
    const outgoing = { url, method, headers: new Headers(headers), body: body ? String(body) : undefined };
    return line.within(async (signal) => {
      const response = await line.send({ ...outgoing, staysPut: true }, signal);
      if (response.ok)
        return Response.json(await readBody(response, mask), { headers: { link: response.headers.get("link") ?? "" } });
      const moved = await this.#adviceOnMove(response, signal);
      throw await readGitHubFailure(response, mask, {
        301: moved,
        307: moved,
        401: `It does not take the credential of ${name}. Authorize that connection again, or give it a new one.`,
        403: `Give the account or the App of ${name} the right to do this.`,
        404: `Either that does not exist, or ${name} has no access to it.`,
      });
    });
  }

  /** A moved repository may have another owner now, so whether to go on there is for a person to say. */
  async #adviceOnMove({ status, headers }: Response, signal: AbortSignal): Promise<string> {
    const line = this.#line;
    const id = status < 400 && /\/repositories\/(\d+)/.exec(headers.get("location") ?? "")?.[1];
    if (!id) return `Check the baseUrl of ${line.name}.`;
    const url = urlUnder(line.opened.service.baseUrl, `/repositories/${id}`);
    const response = await line.send({ url, method: "GET", headers: new Headers(GITHUB_HEADERS) }, signal);
    const { full_name: now = "another name" } = Object(await readBody(response, line.mask));
    return `The repository has moved to ${now}. Use that name, and link the project again if it is its remote.`;
  }
}
