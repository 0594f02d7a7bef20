import { refuse } from "../../core/errors.ts";
import { sha256Hex } from "../../core/ids.ts";
import type { Comment, NewReview, PullRequest } from "../../core/operations/code-hosts.ts";
import { type Client, paginate } from "../../sdk/client/index.ts";
import { readJson, readText } from "../input.ts";
import { formatTable, indent, show } from "../output.ts";
import { openProject, type SharedOptions } from "../projects.ts";

interface Options extends SharedOptions {
  repo?: string;
  connection?: string;
  idempotencyKey?: string;
}

interface OpenOptions extends Options {
  title: string;
  body?: string;
  name?: string;
  base?: string;
  draft?: boolean;
}

interface ReviewOptions extends Options {
  commit: string;
  approve?: boolean;
  requestChanges?: boolean;
  comments?: string;
}

interface Opened {
  api: Client["pullRequests"];
  where: { projectId: string; repository?: string; connection?: string };
}

async function openRepository(options: Options): Promise<Opened> {
  const { client, projectId } = await openProject(options);
  return { api: client.pullRequests, where: { projectId, repository: options.repo, connection: options.connection } };
}

/** There is no @FILE here, since a comment often starts with a mention. */
const readMarkdown = async (given: string): Promise<string> =>
  given === "-" ? readText(process.stdin, "The text") : given;

const stateOf = ({ state, isDraft }: PullRequest): string => (isDraft && state === "open" ? "draft" : state);

const said = ({ author, body }: Pick<Comment, "author" | "body">, what: string): string =>
  `${author ?? "A deleted account"} ${what}${body && `\n${indent(body)}`}`;

export async function open(ref: string, options: OpenOptions): Promise<void> {
  const { title, body = "", name, base, draft: isDraft, repo, connection } = options;
  if (repo || connection)
    refuse(
      "invalid_request",
      "A pull request is opened on the project's remote, so leave out --repo and --connection.",
    );
  const { client, projectId } = await openProject(options);
  const pull = await client.pullRequests.open({
    projectId,
    ref,
    name,
    title,
    body: await readMarkdown(body),
    base,
    isDraft,
  });
  show(options, pull, pull.url);
}

export async function list(options: Options & { state?: "open" | "closed" | "all"; limit: number }): Promise<void> {
  const { api, where } = await openRepository(options);
  const items: PullRequest[] = [];
  for await (const item of paginate(api.list, { ...where, state: options.state, limit: Math.min(options.limit, 100) }))
    if (items.push(item) === options.limit) break;
  const rows = items.map((item) => [String(item.number), stateOf(item), item.head.branch, item.title]);
  show(options, { items }, formatTable(["NUMBER", "STATE", "BRANCH", "TITLE"], rows, "No pull requests."));
}

export async function showOne(number: number, options: Options): Promise<void> {
  const { api, where } = await openRepository(options);
  const pull = await api.get({ ...where, number });
  const comments = await Array.fromAsync(paginate(api.comments, { ...where, number, limit: 100 }));
  const parts = [
    `#${number} ${pull.title} (${stateOf(pull)})\n${pull.url}`,
    said(pull, `proposes ${pull.head.branch} at ${pull.head.commitSha} for ${pull.base.branch}`),
    ...comments.map((item) => said(item, `commented at ${item.createdAt}`)),
  ];
  show(options, { ...pull, comments }, parts.join("\n\n"));
}

export async function diff(number: number, options: Options): Promise<void> {
  const { api, where } = await openRepository(options);
  const items = await Array.fromAsync(paginate(api.files, { ...where, number, limit: 100 }));
  const parts = items.map(({ status, previousPath, path, patch }) =>
    [`${status} ${previousPath ? `${previousPath} -> ` : ""}${path}`, patch ?? "GitHub gives no patch."].join("\n"),
  );
  show(options, { items }, parts.join("\n\n") || "It changes no file.");
}

export async function comment(number: number, text: string, options: Options): Promise<void> {
  const { api, where } = await openRepository(options);
  const { idempotencyKey } = options;
  const made = await api.comment({ ...where, number, body: await readMarkdown(text), idempotencyKey });
  show(options, made, made.url);
}

export async function reviews(number: number, options: Options): Promise<void> {
  const { api, where } = await openRepository(options);
  const items = await Array.fromAsync(paginate(api.reviews, { ...where, number, limit: 100 }));
  const parts = items.map((item) =>
    [
      said(item, `${item.state.replace("_", " ")} at ${item.commitSha ?? "a commit that is gone"}`),
      ...item.comments.map((note) => indent(said(note, `on ${note.path}${note.line ? `:${note.line}` : ""}`))),
    ].join("\n"),
  );
  show(options, { items }, parts.join("\n\n") || "No reviews.");
}

export async function review(number: number, text: string | undefined, options: ReviewOptions): Promise<void> {
  if (text === "-" && options.comments === "-")
    refuse("invalid_request", "The text and the comments cannot both come from stdin.");
  const { api, where } = await openRepository(options);
  const content: NewReview = {
    commitSha: options.commit,
    verdict: options.approve ? "approve" : options.requestChanges ? "request_changes" : "comment",
    body: await readMarkdown(text ?? ""),
    comments: ((await readJson(options.comments, "The comments")) ?? []) as NewReview["comments"],
  };
  const { idempotencyKey = sha256Hex(JSON.stringify(content)) } = options;
  const made = await api.review({ ...where, number, ...content, idempotencyKey });
  show(options, made, made.url);
}
