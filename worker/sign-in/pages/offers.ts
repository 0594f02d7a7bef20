// What a person could let an MCP client do, in words that they can agree to.
import { html } from "hono/html";
import { hasName } from "../../../core/access/access.ts";
import { type ErrorCode, Refusal, unwrap } from "../../../core/errors.ts";
import { cut } from "../../../core/json.ts";
import { PAGE_MAX_ITEMS } from "../../../core/limits.ts";
import { access } from "../../../core/operations/access.ts";
import { type ProjectView, projects } from "../../../core/operations/projects.ts";
import type { Env } from "../../../durable-objects/env.ts";
import { type Principal, principalOfMember } from "../../access/principal.ts";
import type { Member } from "../../members/memory.ts";
import type { Resource } from "../../oauth/addresses.ts";
import { type Call, invoke } from "../../operations/invoke.ts";
import { ProjectHandle } from "../../projects/project-handle.ts";
import { builderOf } from "../../tools/building/reach.ts";
import type { Session } from "../session.ts";
import type { Markup } from "./layout.ts";

/** The rest of a list is only counted. */
const LISTED_MAX_COUNT = 30;

export interface Offer {
  member: Member;
  description: Markup;
}

function callAs(env: Env, member: Member, projectId?: string): Call {
  return { env, credential: (project) => principalOfMember(member, project), projectId };
}

/** The newest of those that the member has a part in. */
export async function projectsOf(env: Env, member: Member): Promise<ProjectView[]> {
  return (await invoke(projects.list, callAs(env, member), () => ({ limit: PAGE_MAX_ITEMS }))).items;
}

function section(heading: string, items: (Markup | string)[]): Markup | false {
  const listed = items.slice(0, LISTED_MAX_COUNT).map((item) => html`<li>${item}</li>`);
  const rest = items.length - listed.length;
  return items.length > 0 && html`<p>${heading}</p><ul>${listed}${rest > 0 && html`<li>and ${rest} more</li>`}</ul>`;
}

async function describeRoles(env: Env, member: Member, project: ProjectHandle, principal: Principal): Promise<Markup> {
  const [held, { tools }, files] = await Promise.all([
    invoke(access.get, callAs(env, member, project.projectId), () => ({})),
    project.freshRouting(),
    project.repository().roles().then(unwrap),
  ]);
  const ownTools = [...tools]
    .filter(([, { target }]) => hasName(principal.access.workflows, target.workflow.name))
    .map(([name, { description }]) => html`<code>${name}</code>: ${cut(description, 200)}`);
  const toolList = section("Call these tools:", ownTools) || html`<p>There are no tools for you yet.</p>`;
  if (member.isOwner) return html`<p>You are an owner, so it can use all that the project offers.</p>${toolList}`;
  const roles = held.caller.roles.map((own) => files.find(({ slug }) => slug === own)?.role?.name ?? own);
  const grants = Object.entries(held.caller.grants).map(([name, values]) => `${name}: ${values.join(", ")}`);
  const documents = held.documents.map(({ path, access }) => `${path} (${access})`);
  return html`<p>It can do what your roles allow, also when they change. They are now:
<strong>${roles.join(", ") || "none"}</strong>${grants.length > 0 && ` (${grants.join("; ")})`}.</p>
${toolList}${section("Use these documents:", documents)}
${section("Use these connections, through tools:", held.connections === "*" ? ["all"] : held.connections)}
${section("Use these permissions:", held.permissions)}`;
}

function unless(code: ErrorCode): (error: unknown) => undefined {
  return (error) => {
    if (!(error instanceof Refusal && error.code === code)) throw error;
  };
}

async function offerOfProject(env: Env, { memberships }: Session, projectId: string): Promise<Offer[]> {
  const project = await ProjectHandle.open(env, projectId).catch(unless("not_found"));
  const own = memberships.find(({ member }) => member.organizationId === project?.routing.organizationId);
  if (!project || !own) return [];
  const { member, organizationName } = own;
  const principal = await principalOfMember(member, project);
  if (!principal?.isInProject) return [];
  const description = html`<h2>In the project ${project.routing.name}, of ${organizationName}</h2>
${await describeRoles(env, member, project, principal)}`;
  return [{ member, description }];
}

async function offerOfBuilding(
  env: Env,
  { member, organizationName }: Session["memberships"][number],
): Promise<Offer[]> {
  if (!(await builderOf(callAs(env, member)).catch(unless("forbidden")))) return [];
  const reach = member.isOwner
    ? "You are an owner, so it can create projects, change and deploy each one, run its workflows and read all of its runs and documents."
    : "It can do what your roles allow in each project whose program you may read, such as commit, deploy and run.";
  return [{ member, description: html`<h2>In the projects of ${organizationName}</h2><p>${reach}</p>` }];
}

/** A project that the person has no part in gives none, just as one that does not exist. */
export async function offersOf(env: Env, session: Session, { projectId }: Resource): Promise<Offer[]> {
  if (projectId !== null) return offerOfProject(env, session, projectId);
  return (await Promise.all(session.memberships.map((membership) => offerOfBuilding(env, membership)))).flat();
}
