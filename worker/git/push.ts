// What follows a push that has been stored: its report, and the deploy of main, whose progress git shows as it comes.
import { unwrap } from "../../core/errors.ts";
import { cut } from "../../core/json.ts";
import type { DeploymentView } from "../../core/operations/deployments.ts";
import { DEFAULT_BRANCH } from "../../core/operations/files.ts";
import { FLUSH, inBand, packetLine } from "../../durable-objects/repository/format/packet-line.ts";
import { branchRef } from "../../durable-objects/repository/refs.ts";
import type { PushResult } from "../../durable-objects/repository/remote/receive-pack.ts";
import { actorOf, forgetAccess } from "../access/principal.ts";
import { errorBodyOf } from "../http/route.ts";
import type { ProjectContext } from "../operations/handler.ts";

/** Proxies cut a connection that is silent for a minute. */
const STILL_BUILDING_MS = 15_000;

const oneLine = (text: string): string => cut(text, 1000).replace(/\p{Cc}/gu, " ");

function statusOf({ packProblem, updates }: PushResult): string {
  const lines = updates.map(({ ref, problem = packProblem && "The pack was refused." }) =>
    problem ? `ng ${ref} ${oneLine(problem)}` : `ok ${ref}`,
  );
  return [`unpack ${oneLine(packProblem ?? "ok")}`, ...lines].map(packetLine).join("") + FLUSH;
}

function describeDeployment({ workflows, staleEnablements, missingSecrets }: DeploymentView): string {
  const stale = new Set(staleEnablements.map(({ workflowName }) => workflowName));
  const lines = workflows.map(({ name, triggers, enabled }) => {
    if (triggers.length === 0 || enabled) return `  ${name}`;
    return `  ${name}: its triggers ${stale.has(name) ? "stay on an earlier commit" : "are off"} until you run: foldwork enable ${name}`;
  });
  const missing = missingSecrets.map((name) => `The secret ${name} is not set. Run: foldwork secrets set ${name}`);
  return [workflows.length > 0 ? "Deployed:" : "Deployed. It has no workflows.", ...lines, ...missing].join("\n");
}

export async function deployPushed(
  { project, principal }: ProjectContext,
  commitSha: string,
  say: (text: string) => void,
): Promise<void> {
  if (!(await project.project().settings()).deployOnPush) return;
  if (!principal.access.permissions.has("program:publish"))
    return say("Not deployed: that needs the permission program:publish.");
  say(`Building ${commitSha.slice(0, 7)}…`);
  const reminder = setInterval(() => say("Still building…"), STILL_BUILDING_MS);
  try {
    const deployer = { actor: actorOf(principal), access: principal.access };
    say(describeDeployment(unwrap(await project.project().deploy(commitSha, deployer, false))));
  } catch (error) {
    say(`${errorBodyOf(error).message}\nThe push is stored, but it was not deployed. The live deployment stays.`);
  } finally {
    clearInterval(reminder);
  }
}

/** `outlast` keeps the deploy going after the client has left. */
export function reportOfPush(
  push: PushResult,
  context: ProjectContext,
  outlast: (work: Promise<void>) => void,
): BodyInit {
  const { capabilities, updates, packProblem } = push;
  const hasBands = capabilities.includes("side-band-64k");
  const status = Buffer.from(capabilities.includes("report-status") ? statusOf(push) : "");
  const report = Buffer.concat(hasBands ? [...inBand("data", status)] : [status]);
  const end = Buffer.from(hasBands ? FLUSH : "");
  const commitSha =
    !packProblem && updates.find(({ ref, problem }) => ref === branchRef(DEFAULT_BRANCH) && !problem)?.newId;
  if (!commitSha) return Buffer.concat([report, end]);
  forgetAccess(context.project.projectId);

  const { readable, writable } = new IdentityTransformStream();
  const writer = writable.getWriter();
  // A write fails only once the client has left.
  const send = (bytes: Uint8Array): void => void writer.write(bytes).catch(() => {});
  const say = (text: string): void => {
    // The project's code can put anything into a build's errors.
    const shown = `${text.replace(/(?![\n\t])\p{Cc}/gu, " ")}\n`;
    if (hasBands) send(Buffer.concat([...inBand("progress", Buffer.from(shown))]));
  };
  send(report);
  outlast(
    deployPushed(context, commitSha, say)
      .catch((error) => say(errorBodyOf(error).message))
      .then(() => {
        send(end);
        return writer.close().catch(() => {});
      }),
  );
  return readable;
}
