import { z } from "zod";
import { SecretName } from "../names.ts";
import { contract, inProject, PROJECT_PATH, paged, pageOf } from "./contract.ts";

export const SecretView = z.object({ name: z.string(), updatedAt: z.iso.datetime() });
export type SecretView = z.infer<typeof SecretView>;

export const secrets = {
  set: contract({
    summary: "Set a secret. Its value cannot be read back",
    method: "PUT",
    path: `${PROJECT_PATH}/secrets/:name`,
    permission: "secrets:write",
    input: z.strictObject({ ...inProject, name: SecretName, value: z.string() }),
    output: SecretView,
  }),
  delete: contract({
    summary: "Delete a secret",
    method: "DELETE",
    path: `${PROJECT_PATH}/secrets/:name`,
    permission: "secrets:write",
    input: z.strictObject({ ...inProject, name: SecretName }),
    output: z.object({ name: z.string() }),
  }),
  list: contract({
    summary: "List the names of the secrets",
    method: "GET",
    path: `${PROJECT_PATH}/secrets`,
    permission: "secrets:read",
    input: z.strictObject({ ...inProject, ...paged }),
    output: pageOf(SecretView),
  }),
};
