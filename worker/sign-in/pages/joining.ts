// An account is made only by someone who holds a link that was mailed to its address, so none is ever unverified.
import { html } from "hono/html";
import { z } from "zod";
import { refuse } from "../../../core/errors.ts";
import { newId } from "../../../core/ids.ts";
import { DisplayName } from "../../../core/names.ts";
import type { Env } from "../../../durable-objects/env.ts";
import { sendMail } from "../../mail/send.ts";
import type { Statement } from "../../members/change.ts";
import { acceptInvitation, findInvitation } from "../../members/invitations.ts";
import { insertPerson } from "../../members/people.ts";
import { waysInto } from "../admission.ts";
import { insertPassword, startSession } from "../auth.ts";
import { signInPath } from "../next-path.ts";
import { hasAccount, isSignUpOpen, refuseTaken, signUpWithOrganization } from "../sign-up.ts";
import { issueTicket, readTicket, takeTicket } from "../tickets.ts";
import { emailInput, form, type Markup, redirect, textInput } from "./layout.ts";
import { mailInSilence, NewPassword, newPasswordInput } from "./passwords.ts";
import { providerButtons } from "./providers.ts";
import { read, sessionOf, type View, type Visit } from "./visit.ts";

const INVITATION_PATH = "/sign-in/invitation";

/** The address is there for password managers. */
function accountInputs({ fields }: Visit, email: string): Markup {
  return html`<label>Email address<input value="${email}" autocomplete="username" readonly></label>
${textInput("name", "Your name", fields.name)}${newPasswordInput}`;
}

async function newAccount({ env, fields }: Visit, email: string): Promise<{ userId: string; statements: Statement[] }> {
  if (await hasAccount(env, email)) refuseTaken(email);
  const { name, password } = read(z.object({ name: DisplayName, password: NewPassword }), fields);
  const userId = newId("usr");
  return {
    userId,
    statements: [insertPerson(env, userId, name, email), ...(await insertPassword(env, userId, password))],
  };
}

async function wayWithAccount(visit: Visit, token: string, email: string): Promise<Markup> {
  if ((await sessionOf(visit))?.user.email === email) return form(INVITATION_PATH, { token }, "Accept");
  if (!(await hasAccount(visit.env, email)))
    return form(INVITATION_PATH, { token }, "Create my account and accept", accountInputs(visit, email));
  return html`<p><a href="${signInPath(`${INVITATION_PATH}?token=${token}`)}">Sign in as ${email}</a> to accept.</p>`;
}

export async function showInvitation(visit: Visit): Promise<View> {
  const { token = "" } = visit.fields;
  const { email, role, organizationId, organizationName } = await findInvitation(visit.env, token);
  const { offered, isOpenToAccounts } = await waysInto(visit.env, organizationId);
  return {
    title: `Join ${organizationName}`,
    content: html`<p>${email} is invited as ${role === "owner" ? "an owner" : "a member"}.</p>
${providerButtons(offered, { invitation: token })}${isOpenToAccounts && (await wayWithAccount(visit, token, email))}`,
  };
}

export async function join(visit: Visit): Promise<Response> {
  const { env, fields } = visit;
  const invitation = await findInvitation(env, fields.token ?? "");
  if (!(await waysInto(env, invitation.organizationId)).isOpenToAccounts)
    refuse("forbidden", `People join ${invitation.organizationName} through its sign-in provider.`);
  const user = (await sessionOf(visit))?.user;
  if (user?.email === invitation.email) {
    await acceptInvitation(env, invitation, user.id, []);
    return redirect("/");
  }
  const { userId, statements } = await newAccount(visit, invitation.email);
  await acceptInvitation(env, invitation, userId, statements);
  return redirect("/", await startSession(env, userId));
}

function checkOpen(env: Env): void {
  if (!isSignUpOpen(env))
    refuse("forbidden", "Signing up here takes an invitation. Ask an owner of your organization.");
}

export function showSignUp({ env, fields }: Visit): View {
  checkOpen(env);
  return { title: "Create an account", content: form("/sign-up", {}, "Mail me a link", emailInput(fields.email)) };
}

export async function askToSignUp(visit: Visit): Promise<View> {
  const { env } = visit;
  checkOpen(env);
  await mailInSilence(visit, async (email) => {
    const text = (await hasAccount(env, email))
      ? `You have an account already. Sign in, or reset your password:\n\n${env.PUBLIC_URL}/sign-in`
      : `Finish within an hour. If you did not ask to sign up, ignore this mail.\n\n${env.PUBLIC_URL}/sign-up/finish?token=${(await issueTicket(env, "signUp", { email })).token}`;
    await sendMail(env, { to: email, subject: "Sign up for Foldwork", text });
  });
  return { title: "Check your mail", content: html`<p>A link is on its way. It works for an hour.</p>` };
}

async function emailOfSignUp({ env, fields: { token = "" } }: Visit): Promise<string> {
  checkOpen(env);
  const ticket = await readTicket(env, "signUp", token);
  return ticket?.email ?? refuse("not_found", "This link has been used or has expired. Ask for a new one.");
}

export async function showFinishSignUp(visit: Visit): Promise<View> {
  const { token, organization } = visit.fields;
  const inputs = html`${accountInputs(visit, await emailOfSignUp(visit))}${textInput("organization", "Your organization's name", organization)}`;
  return {
    title: "Create an account",
    content: form("/sign-up/finish", { token }, "Create it", inputs),
  };
}

export async function finishSignUp(visit: Visit): Promise<Response> {
  const { env, fields } = visit;
  const email = await emailOfSignUp(visit);
  const { token, organization } = read(z.object({ token: z.string(), organization: DisplayName }), fields);
  const { userId, statements } = await newAccount(visit, email);
  await signUpWithOrganization(env, { userId, email, name: organization }, statements);
  await takeTicket(env, "signUp", token);
  return redirect("/", await startSession(env, userId));
}
