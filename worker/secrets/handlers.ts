import { refuse, unwrap } from "../../core/errors.ts";
import { exceedsBytes } from "../../core/json.ts";
import { formatBytes, SECRET_MAX_BYTES } from "../../core/limits.ts";
import { actorOf } from "../access/principal.ts";
import { type Handlers, pageByName } from "../operations/handler.ts";

export const secretHandlers: Handlers<"secrets"> = {
  set: async ({ name, value }, { project, principal }) => {
    if (exceedsBytes(value, SECRET_MAX_BYTES)) {
      refuse("too_large", `The value of ${name} is larger than the limit of ${formatBytes(SECRET_MAX_BYTES)}.`);
    }
    if (!value.isWellFormed()) refuse("invalid_request", `The value of ${name} holds half a surrogate pair.`);
    return unwrap(await project.project().setSecret(name, value, actorOf(principal)));
  },

  delete: async ({ name }, { project, principal }) => {
    unwrap(await project.project().deleteSecret(name, actorOf(principal)));
    return { name };
  },

  list: async (page, { project }) => {
    return pageByName(await project.project().listSecrets(), page);
  },
};
