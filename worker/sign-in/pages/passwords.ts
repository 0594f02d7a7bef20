import { waitUntil } from "cloudflare:workers";
import { html } from "hono/html";
import { z } from "zod";
import { Email } from "../../../core/names.ts";
import { checkMailIsSetUp } from "../../mail/send.ts";
import { mailResetLink, PASSWORD_MAX_LENGTH, PASSWORD_MIN_LENGTH, resetPassword } from "../auth.ts";
import { clientOf } from "../client-address.ts";
import { LIMITS, spend } from "../rate-limit.ts";
import { emailInput, form } from "./layout.ts";
import { read, type View, type Visit } from "./visit.ts";

const LENGTH_RULE = `must have ${PASSWORD_MIN_LENGTH} to ${PASSWORD_MAX_LENGTH} characters`;

export const NewPassword = z.string().min(PASSWORD_MIN_LENGTH, LENGTH_RULE).max(PASSWORD_MAX_LENGTH, LENGTH_RULE);

export const newPasswordInput = html`<label>Password, of ${PASSWORD_MIN_LENGTH} characters or more
<input type="password" name="password" autocomplete="new-password" minlength="${PASSWORD_MIN_LENGTH}" required></label>`;

/** Mails after it has answered, so that neither the answer nor its time tells who has an account. */
export async function mailInSilence(
  { env, context, fields }: Visit,
  send: (email: string) => Promise<void>,
): Promise<void> {
  const { email } = read(z.object({ email: Email }), fields);
  checkMailIsSetUp(env);
  await spend(env, [LIMITS.triesOfClient, clientOf(env, context.req.raw)], [LIMITS.mailsToEmail, email]);
  waitUntil(send(email).catch(console.error));
}

export function showReset({ fields }: Visit): View {
  return {
    title: "Reset your password",
    content: form("/sign-in/reset", {}, "Mail me a link", emailInput(fields.email)),
  };
}

export async function askForReset(visit: Visit): Promise<View> {
  await mailInSilence(visit, (email) => mailResetLink(visit.env, email));
  return {
    title: "Check your mail",
    content: html`<p>If that address has a password here, a link is on its way. It works for an hour.</p>`,
  };
}

export function showNewPassword({ fields: { token } }: Visit): View {
  return {
    title: "Choose a new password",
    content: html`<p>This signs you out everywhere, and disconnects your command line and your MCP clients.</p>
${form("/sign-in/new-password", { token }, "Set the password", newPasswordInput)}
<p><a href="/sign-in/reset">Ask for a new link</a></p>`,
  };
}

export async function setNewPassword({ env, fields }: Visit): Promise<View> {
  const { token, password } = read(z.object({ token: z.string(), password: NewPassword }), fields);
  await resetPassword(env, token, password);
  return { title: "Your password is set", content: html`<p><a href="/sign-in">Sign in</a></p>` };
}
