import { refuse, unwrap } from "../../core/errors.ts";
import { exceedsBytes } from "../../core/json.ts";
import { formatBytes, SECRET_MAX_BYTES } from "../../core/limits.ts";
import type { Secret } from "../../core/protocol/link.ts";
import { actorOf } from "../access/principal.ts";
import { type Handlers, type ProjectContext, pageByName } from "../operations/handler.ts";

async function setSecrets(secrets: Secret[], { project, principal }: ProjectContext): Promise<string> {
  const names = new Set<string>();
  for (const { name, value } of secrets) {
    if (exceedsBytes(value, SECRET_MAX_BYTES)) {
      refuse("too_large", `The value of ${name} is larger than the limit of ${formatBytes(SECRET_MAX_BYTES)}.`);
    }
    if (!value.isWellFormed()) refuse("invalid_request", `The value of ${name} holds half a surrogate pair.`);
    if (names.has(name)) refuse("invalid_request", `${name} is given twice.`);
    names.add(name);
  }
  return unwrap(await project.project().setSecrets(secrets, actorOf(principal)));
}

export const secretHandlers: Handlers<"secrets"> = {
  set: async ({ name, value }, context) => ({ name, updatedAt: await setSecrets([{ name, value }], context) }),

  setMany: async ({ secrets }, context) => {
    const updatedAt = await setSecrets(secrets, context);
    return { items: secrets.map(({ name }) => ({ name, updatedAt })) };
  },

  delete: async ({ name }, { project, principal }) => {
    unwrap(await project.project().deleteSecret(name, actorOf(principal)));
    return { name };
  },

  list: async (page, { project }) => {
    return pageByName(await project.project().listSecrets(), page);
  },
};
