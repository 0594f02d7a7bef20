import { z } from "zod";
import { DisplayName } from "../names.ts";
import { contract, inProject, PROJECT_PATH, paged, pageOf } from "./contract.ts";

export const ProjectView = z.object({
  id: z.string(),
  name: z.string(),
  region: z.string(),
  gitUrl: z.string(),
  mcpUrl: z.string(),
});
export type ProjectView = z.infer<typeof ProjectView>;

export const organizations = {
  create: contract({
    summary: "Create an organization, and a token for its owner",
    method: "POST",
    path: "/api/organizations",
    permission: "operator",
    input: z.strictObject({ name: DisplayName }),
    output: z.object({ id: z.string(), token: z.string() }),
  }),
};

export const regions = {
  list: contract({
    summary: "List the regions; the first is the default",
    method: "GET",
    path: "/api/regions",
    permission: "member",
    input: z.strictObject(paged),
    output: pageOf(z.object({ id: z.string() })),
  }),
};

export const projects = {
  create: contract({
    summary: "Create a project",
    method: "POST",
    path: "/api/projects",
    permission: "owner",
    input: z.strictObject({
      name: DisplayName,
      region: z.string().max(100).optional(),
      shards: z.int().min(1).max(16).default(1).describe("How many objects share the project's live runs"),
    }),
    output: ProjectView,
  }),
  list: contract({
    summary: "List the projects that the caller has a part in, newest first",
    method: "GET",
    path: "/api/projects",
    permission: "anyone",
    input: z.strictObject(paged),
    output: pageOf(ProjectView),
  }),
  get: contract({
    summary: "Get a project",
    method: "GET",
    path: PROJECT_PATH,
    permission: "project",
    input: z.strictObject(inProject),
    output: ProjectView,
  }),
};
