import { refuse, unwrap } from "../../core/errors.ts";
import { toPage } from "../../core/operations/contract.ts";
import type { Operations, ParsedInputOf } from "../../core/operations/index.ts";
import { checkOutsideUrl } from "../../core/outbound.ts";
import type { Alert, Destination } from "../../core/protocol/alerts.ts";
import { actorOf, type Principal } from "../access/principal.ts";
import { checkMailIsSetUp } from "../mail/send.ts";
import { type Handlers, type ProjectContext, pageByName } from "../operations/handler.ts";
import { newSigningSecret } from "./formats.ts";
import { checkReaders, kindsReadableWith, readerOf, recipientAt } from "./readers.ts";
import { reachOf } from "./send.ts";
import { viewOfAlert } from "./view.ts";

async function destinationOf(
  { env, project }: ProjectContext,
  { type, address, url }: ParsedInputOf<Operations["alertChannels"]["create"]>,
): Promise<Destination> {
  if (type === "email") {
    if (!address || url !== undefined) refuse("invalid_request", "An email channel takes an address, and no url.");
    checkMailIsSetUp(env);
    return { type, address };
  }
  if (!url || address) refuse("invalid_request", `A ${type} channel takes a url, and no address.`);
  const reach = await reachOf(project);
  if (checkOutsideUrl(url, reach).protocol !== "https:" && !reach.mayReachPrivate)
    refuse("invalid_request", "A channel's URL must start with https://.");
  return type === "slack" ? { type, url } : { type, url, secret: newSigningSecret() };
}

/** A misspelt name would silence the alerts that were wanted. */
async function checkWorkflows({ project }: ProjectContext, names: string[] | null | undefined): Promise<void> {
  if (!names) return;
  const { workflows } = await project.freshRouting();
  const unknown = names.find((name) => !workflows?.has(name));
  if (unknown) refuse("invalid_request", `There is no workflow "${unknown}" in the live deployment.`);
}

export const alertChannelHandlers: Handlers<"alertChannels"> = {
  create: async (input, context) => {
    const { env, project, principal } = context;
    const { name, kinds = kindsReadableWith(principal.access), workflows = null } = input;
    const setBy = readerOf(principal);
    const destination = await destinationOf(context, input);
    const recipient = destination.type === "email" ? await recipientAt(context, destination.address) : undefined;
    const settings = { name, kinds, workflows, setBy, recipient };
    await checkReaders(env, project, settings, kinds);
    await checkWorkflows(context, workflows);
    const view = unwrap(await project.alerts().addChannel(settings, destination, actorOf(principal)));
    return { ...view, secret: destination.type === "webhook" ? destination.secret : undefined };
  },

  change: async (input, context) => {
    const { env, project, principal } = context;
    const setBy = readerOf(principal);
    const before = unwrap(await project.alerts().channel(input.name));
    const { name, kinds = before.kinds, workflows = before.workflows } = input;
    const settings = { name, kinds, workflows, setBy, recipient: before.recipient };
    await checkReaders(env, project, settings, kinds);
    await checkWorkflows(context, input.workflows);
    return unwrap(await project.alerts().changeChannel(before.id, settings, actorOf(principal)));
  },

  delete: async ({ name }, { project, principal }) => {
    unwrap(await project.alerts().deleteChannel(name, actorOf(principal)));
    return { name };
  },

  test: async ({ name }, { project, principal }) => unwrap(await project.alerts().test(name, actorOf(principal))),
  list: async (page, { project }) => pageByName(await project.alerts().channels(), page),
};

function kindsShownTo({ access }: Principal): Alert["kind"][] {
  const kinds = kindsReadableWith(access);
  return kinds.length > 0 ? [...kinds, "test"] : [];
}

export const alertHandlers: Handlers<"alerts"> = {
  list: async ({ limit, cursor }, { env, project, principal }) => {
    const alerts = await project.alerts().recent(kindsShownTo(principal), cursor, limit + 1);
    return toPage(
      alerts.map((alert) => viewOfAlert(env, project, alert)),
      limit,
      ({ id }) => id,
    );
  },

  get: async ({ alertId }, { env, project, principal }) => {
    const alert = await project.alerts().alert(alertId);
    if (!alert || !kindsShownTo(principal).includes(alert.kind))
      refuse("not_found", "There is no such alert that you have access to. Only recent ones are kept.");
    return viewOfAlert(env, project, alert);
  },
};
