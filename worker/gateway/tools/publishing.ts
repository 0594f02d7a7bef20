// Bringing a session's work out. Each names the checkpoint in its approval, and acts on that checkpoint or not at all.
import { z } from "zod";
import { ROLES_FOLDER } from "../../../core/access/role.ts";
import { CHECKPOINT_TOOLS } from "../../../core/agents/tools.ts";
import { Refusal, refuse } from "../../../core/errors.ts";
import { PAGE_MAX_ITEMS } from "../../../core/limits.ts";
import { WorkflowName } from "../../../core/names.ts";
import { deployments } from "../../../core/operations/deployments.ts";
import { type EnablementPreview, enablements } from "../../../core/operations/enablements.ts";
import { remote } from "../../../core/operations/remotes.ts";
import { sessionChanges } from "../../../core/operations/session-changes.ts";
import { type WebhookView, webhooks } from "../../../core/operations/triggers.ts";
import type { Requirement } from "../../../core/sessions/approvals.ts";
import { handedOutBy } from "../../../durable-objects/project/enablements.ts";
import { callBranch } from "../../../durable-objects/shared/session-branch.ts";
import { holds } from "../../access/authorize.ts";
import { errorBodyOf } from "../../http/route.ts";
import { invoke } from "../../operations/invoke.ts";
import { bounded, failure } from "../../tools/answers.ts";
import { permit } from "./ask.ts";
import { defineTool } from "./define.ts";
import { buildDraft, workflowOf } from "./drafts.ts";
import { changesOf, describeEnabling } from "./terms.ts";
import type { ToolCall } from "./tool.ts";

const TAKE_IN_MAIN =
  "Run `git add -A; git commit -m Work; git fetch --unshallow origin || git fetch origin; git merge origin/main`, resolve any conflicts, check, and publish again.";

interface Plan {
  expectedSha: string;
  /** Undefined where main begins with this. */
  expectedHead: string | undefined;
  enabling: EnablementPreview[];
}

async function permitPublishing(call: ToolCall, names: string[], message: string): Promise<Plan> {
  const { operations, admission } = call;
  const { sessionId } = admission;
  const { sha: expectedSha, paths, lines } = await changesOf(call);
  const draft = await buildDraft(call, expectedSha);
  const enabling = [...new Set(names)].map((name) => workflowOf(draft, name).enabling);
  for (const { workflowName, triggers } of enabling)
    if (triggers.length === 0) refuse("invalid_request", `${workflowName} has no triggers to enable.`);
  const trial = await invoke(sessionChanges.merge, operations, () => ({ sessionId, expectedSha, dryRun: true }));
  // Or what lands on main would be files that nobody has built. After the trial, whose main the merge then expects.
  if (!(await callBranch(call.project, admission.workspace, "holdsMain", expectedSha)))
    refuse("ref_moved", `main has commits that your workspace lacks, so nothing was published. ${TAKE_IN_MAIN}`);
  const isFirst = trial.status === "fast_forward" && trial.sha === expectedSha;
  const expectedHead = isFirst ? undefined : trial.sha;
  const [live] = (await invoke(deployments.list, operations, () => ({ limit: 1 }))).items;
  const text = [
    `Publish ${JSON.stringify(message)} to main. It:`,
    ...lines,
    isFirst || live?.commitSha === expectedHead
      ? "Deploy the result."
      : "Deploy the result, with all else on main that is not live yet.",
    ...enabling.flatMap(describeEnabling),
    `This is for checkpoint ${expectedSha}, while main is ${isFirst ? "empty" : `at ${expectedHead}`}. The session's diff shows the changes.`,
  ];
  const changesRoles = paths.some((path) => path.startsWith(ROLES_FOLDER));
  const needs: Requirement[] = [
    { need: "program:write", merge: changesRoles ? { sessionId, expectedSha } : undefined },
    { need: "program:publish" },
    ...enabling.map((preview): Requirement => ({ need: "automations:write", declared: handedOutBy(preview) })),
  ];
  await permit(call, text.join("\n"), needs);
  return { expectedSha, expectedHead, enabling };
}

async function webhooksOf({ operations }: ToolCall, names: string[]): Promise<WebhookView[]> {
  const found: WebhookView[] = [];
  let cursor: string | undefined;
  do {
    const page = await invoke(webhooks.list, operations, () => ({ limit: PAGE_MAX_ITEMS, cursor }));
    found.push(...page.items.filter(({ workflows }) => workflows.some((name) => names.includes(name))));
    cursor = page.nextCursor ?? undefined;
  } while (cursor);
  return found;
}

export const publish = defineTool({
  name: CHECKPOINT_TOOLS.publish,
  description:
    "Merges your workspace into main, deploys that, and enables the triggers of the workflows that you name. Gives their webhooks' URLs. Test first. A person may have to approve it.",
  isReadOnly: false,
  isIdempotent: true,
  input: z.strictObject({
    message: z.string().trim().min(1).max(2000).describe("What has changed, as for a commit"),
    enable: z
      .array(WorkflowName)
      .max(50)
      .describe("Each workflow that is new or whose triggers, secrets or access changed, if it has triggers"),
  }),
  async run({ message, enable }, call) {
    const { operations, admission } = call;
    const { enabling, ...expected } = await permitPublishing(call, enable, message);
    const merge = { sessionId: admission.sessionId, message, ...expected };
    const { sha } = await invoke(sessionChanges.merge, operations, () => merge).catch((error) => {
      if (!(error instanceof Refusal && error.code === "ref_moved")) throw error;
      refuse("ref_moved", "Your files or main changed meanwhile, so nothing was published. Check, and publish again.");
    });
    const done = [`It was merged into main, at ${sha}`];
    try {
      const deployment = await invoke(deployments.create, operations, () => ({ ref: sha }));
      done.push("deployed");
      for (const { workflowName, digest } of enabling) {
        await invoke(enablements.enable, operations, () => ({ workflowName, digest }));
        done.push(`${workflowName} was enabled`);
      }
      const isLeftOut = (name: string): boolean => !enable.includes(name);
      return bounded({
        commitSha: sha,
        enabled: enable,
        notEnabled: deployment.workflows.flatMap(({ name, triggers, enabled }) =>
          triggers.length > 0 && !enabled && isLeftOut(name) ? name : [],
        ),
        missingSecrets: deployment.missingSecrets,
        webhooks: holds("webhooks:read", call.principal)
          ? await webhooksOf(call, enable)
          : "Seeing them needs webhooks:read.",
      });
    } catch (error) {
      return failure(`${done.join(", and ")}. The rest failed: ${errorBodyOf(error).message}`);
    }
  },
});

export const openPullRequest = defineTool({
  name: CHECKPOINT_TOOLS.pullRequest,
  description:
    "Pushes your workspace to the project's remote on its code host, and opens a pull request or updates the open one's files. A person may have to approve it.",
  isReadOnly: false,
  isIdempotent: true,
  input: sessionChanges.openPullRequest.input
    .pick({ title: true, body: true, base: true, isDraft: true })
    .required({ title: true }),
  async run(given, call) {
    const { sessionId, branch } = call.admission;
    const { url, connection = "github", defaultBranch } = await invoke(remote.get, call.operations, () => ({}));
    const { sha: expectedSha, lines } = await changesOf(call);
    const { title, body, isDraft, base = defaultBranch } = given;
    const text = [
      `Push checkpoint ${expectedSha} to the branch ${branch} of ${url}. It:`,
      ...lines,
      `Open a ${isDraft ? "draft " : ""}pull request into ${JSON.stringify(base)}, titled ${JSON.stringify(title)}, with this text:\n\n${body}`,
    ];
    await permit(call, text.join("\n"), [{ need: "program:write", connection }]);
    const pull = { ...given, base, sessionId, expectedSha };
    return bounded(await invoke(sessionChanges.openPullRequest, call.operations, () => pull));
  },
});
