// The sync that a repository asks for itself, with the access that its linker holds now.
import type { Caller } from "../../core/caller.ts";
import { type Answer, answer, refuse } from "../../core/errors.ts";
import { remote } from "../../core/operations/remotes.ts";
import type { Env } from "../../durable-objects/env.ts";
import type { Credential } from "../access/authenticate.ts";
import { principalOfCaller } from "../access/run-credential.ts";
import { invoke } from "../operations/invoke.ts";

export function runDueSync(env: Env, projectId: string, caller: Caller): Promise<Answer<void>> {
  const credential: Credential = async (project) => {
    const principal = project && (await principalOfCaller(env, project, caller));
    if (principal?.isInProject) return principal;
    refuse("forbidden", `${caller.id}, who linked the remote, no longer has access to this project. Link it again.`);
  };
  return answer(async () => {
    await invoke(remote.sync, { env, projectId, credential }, () => ({}));
  });
}
