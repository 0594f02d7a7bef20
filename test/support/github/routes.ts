// The stand-in's routes for accounts and repositories. Octokit's types hold each name to GitHub's OpenAPI description.
import type { Endpoints } from "@octokit/types";
import { branchesOf, fail, fullName, type Json, type Level, type Repository, type Token, type World } from "./world.ts";

export interface Call {
  world: World;
  token: Token;
  /** The path's, the query's and the body's. */
  given: Json;
  /** For a route under /repos. */
  repository: Repository;
  /** Cuts a list to the page that was asked for, and sets the Link header. */
  paged<Item>(items: Item[]): Item[];
}

export interface Route {
  needs: [string, Level];
  status?: number;
  serve(call: Call): unknown;
}
export type Routes = Partial<Record<keyof Endpoints, Route>>;

export function viewOf({ url }: World, repository: Repository) {
  const { id, name, owner, isPrivate, description, defaultBranch } = repository;
  return {
    ...{ id, name, full_name: fullName(repository), owner: { login: owner }, private: isPrivate, description },
    default_branch: defaultBranch,
    html_url: `${url}/${fullName(repository)}`,
    clone_url: `${url}/${fullName(repository)}.git`,
  };
}

function reached({ world, token }: Call) {
  return world.repositories
    .filter((repository) => world.reaches(token, repository))
    .map((repository) => viewOf(world, repository))
    .sort((a, b) => a.full_name.localeCompare(b.full_name));
}

function personOf({ token }: Call) {
  return token.permissions ? fail(403, "Resource not accessible by integration") : token.login;
}

function create({ world, given }: Call, owner: string) {
  const taken = {
    resource: "Repository",
    code: "custom",
    field: "name",
    message: "name already exists on this account",
  };
  if (world.find(`${owner}/${given.name}`)) fail(422, "Repository creation failed.", [taken]);
  const settings = { isPrivate: given.private ?? false, description: given.description ?? null };
  return viewOf(world, world.addRepository(`${owner}/${given.name}`, settings));
}

export const REPOSITORY_ROUTES: Routes = {
  "GET /user": { needs: ["metadata", "read"], serve: (call) => ({ login: personOf(call) }) },
  "GET /user/repos": { needs: ["metadata", "read"], serve: (call) => personOf(call) && call.paged(reached(call)) },
  "GET /installation/repositories": {
    needs: ["metadata", "read"],
    serve: (call) =>
      call.token.permissions
        ? { total_count: reached(call).length, repositories: call.paged(reached(call)) }
        : fail(403, "You must authenticate with an installation access token."),
  },
  "POST /user/repos": {
    needs: ["administration", "write"],
    status: 201,
    serve: (call) => create(call, personOf(call)),
  },
  "POST /orgs/{org}/repos": {
    needs: ["administration", "write"],
    status: 201,
    serve(call) {
      const { org } = call.given;
      if (!call.world.organizations.has(org)) fail(404, "Not Found");
      if (!call.token.accounts.includes(org)) fail(403, "You need admin access to the organization.");
      return create(call, org);
    },
  },
  "GET /repos/{owner}/{repo}": { needs: ["metadata", "read"], serve: (call) => viewOf(call.world, call.repository) },
  "GET /repos/{owner}/{repo}/branches": {
    needs: ["contents", "read"],
    serve: ({ repository, paged }) =>
      paged(Object.entries(branchesOf(repository)).map(([name, sha]) => ({ name, commit: { sha } }))),
  },
};
