// What the stand-in for GitHub holds: accounts, tokens, and repositories that are real bare ones on disk.
import { execFileSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { mkdirSync } from "node:fs";
import { join } from "node:path";

export type Level = "read" | "write";
export type Permissions = Record<string, Level>;
// biome-ignore lint/suspicious/noExplicitAny: JSON, as GitHub sends and takes it.
export type Json = any;

export interface Installation {
  account: string;
  permissions: Permissions;
}

export interface Token {
  login: string;
  /** The accounts whose repositories it reaches. */
  accounts: string[];
  /** Both are an installation token's. */
  permissions?: Permissions;
  repositories?: string[];
}

export interface Pull {
  number: number;
  login: string;
  state: "open" | "closed";
  fields: Json;
  comments: Json[];
  reviews: Json[];
  lineComments: Json[];
}

export interface Repository {
  id: number;
  owner: string;
  name: string;
  formerNames: string[];
  isPrivate: boolean;
  description: string | null;
  defaultBranch: string;
  dir: string;
  pulls: Pull[];
}

/** An answer that is no success. */
export class Failure extends Error {
  readonly status: number;
  readonly errors: unknown[] | undefined;
  readonly headers: Record<string, string>;

  constructor(status: number, message: string, errors?: unknown[], headers: Record<string, string> = {}) {
    super(message);
    this.status = status;
    this.errors = errors;
    this.headers = headers;
  }
}

export function fail(...parts: ConstructorParameters<typeof Failure>): never {
  throw new Failure(...parts);
}

export const fullName = ({ owner, name }: Repository) => `${owner}/${name}`;

export const gitEnvOf = (home: string) => ({ PATH: process.env.PATH, HOME: home, GIT_CONFIG_NOSYSTEM: "1" });

export function git({ dir }: Pick<Repository, "dir">, args: string[], input?: string) {
  return execFileSync("git", args, {
    cwd: dir,
    env: gitEnvOf(dir),
    input,
    encoding: "utf8",
    maxBuffer: 2 ** 26,
  }).trimEnd();
}

export function branchesOf(repository: Repository): Record<string, string> {
  const lines = git(repository, ["for-each-ref", "--format=%(refname:lstrip=2) %(objectname)", "refs/heads"]);
  return Object.fromEntries(lines.split("\n").flatMap((line) => (line ? [line.split(" ")] : [])));
}

/** A branch that is new starts from the default one. */
export function commitTo(repository: Repository, branch: string, files: Record<string, string | null>) {
  const data = (text: string) => `data ${Buffer.byteLength(text)}\n${text}\n`;
  const branches = branchesOf(repository);
  const parent = branches[branch] ?? branches[repository.defaultBranch];
  const changes = Object.entries(files).map(([path, text]) =>
    text === null ? `D ${path}\n` : `M 100644 inline ${path}\n${data(text)}`,
  );
  const header = `commit refs/heads/${branch}\ncommitter Test <test@example.com> 1700000000 +0000\n${data("Change")}`;
  git(repository, ["fast-import", "--quiet"], header + (parent ? `from ${parent}\n` : "") + changes.join(""));
  return String(branchesOf(repository)[branch]);
}

export function allows({ permissions }: Token, thing: string, level: Level) {
  return !permissions || thing === "metadata" || permissions[thing] === "write" || permissions[thing] === level;
}

export class World {
  /** Its origin. The API is under /api/v3, as on GitHub Enterprise Server. */
  url = "";
  readonly organizations = new Set<string>();
  readonly installations = new Map<number, Installation>();
  readonly tokens = new Map<string, Token>();
  readonly repositories: Repository[] = [];
  readonly root: string;
  #lastId = 3_000_000_000;

  constructor(root: string) {
    this.root = root;
  }

  newId() {
    return ++this.#lastId;
  }

  addToken(token: Token) {
    const value = `${token.permissions ? "ghs" : "ghp"}_${randomBytes(18).toString("hex")}`;
    this.tokens.set(value, token);
    return value;
  }

  addRepository(name: string, settings: Partial<Repository> = {}) {
    const [owner = "", own = ""] = name.split("/");
    const repository: Repository = {
      ...{ id: this.newId(), owner, name: own, dir: join(this.root, `${name}.git`), pulls: [], formerNames: [] },
      ...{ isPrivate: true, description: null, defaultBranch: "main", ...settings },
    };
    mkdirSync(repository.dir, { recursive: true });
    git(repository, ["init", "--quiet", "--bare", "--template=", "--initial-branch", repository.defaultBranch]);
    this.repositories.push(repository);
    return repository;
  }

  find(name: string) {
    return this.repositories.find((repository) => fullName(repository).toLowerCase() === name.toLowerCase());
  }

  reaches({ accounts, repositories }: Token, { owner, name }: Repository) {
    return accounts.includes(owner) && (repositories?.includes(name) ?? true);
  }
}
