import { z } from "zod";
import { SECRETS_MAX_COUNT } from "../limits.ts";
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
  setMany: contract({
    summary: "Set several secrets in one change: all of them, or none. Other secrets stay",
    method: "PUT",
    path: `${PROJECT_PATH}/secrets`,
    permission: "secrets:write",
    input: z.strictObject({
      ...inProject,
      secrets: z
        .array(z.strictObject({ name: SecretName, value: z.string() }))
        .min(1)
        .max(SECRETS_MAX_COUNT),
    }),
    output: z.object({ items: z.array(SecretView) }),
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

export const ResealReport = z.object({
  keyId: z.string().describe("Of the current master key"),
  resealed: z.number(),
  left: z
    .array(z.object({ scope: z.string(), what: z.string(), reason: z.string() }))
    .describe("What may still need another key. The old key can go after a whole pass that leaves nothing"),
  nextCursor: z.string().nullable(),
});
export type ResealReport = z.infer<typeof ResealReport>;

export const masterKey = {
  reseal: contract({
    summary: "Seal a bounded number of values anew under the current master key. Go on until nextCursor is null",
    method: "POST",
    path: "/api/master-key/reseal",
    permission: "operator",
    input: z.strictObject({ cursor: paged.cursor }),
    output: ResealReport,
  }),
};
