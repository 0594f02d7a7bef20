import { html } from "hono/html";
import { z } from "zod";
import { refuse } from "../../../core/errors.ts";
import { Email } from "../../../core/names.ts";
import { commit } from "../../members/change.ts";
import { personOfTokenHolder, providersFor } from "../admission.ts";
import { signInWithPassword, startSession } from "../auth.ts";
import { clientOf } from "../client-address.ts";
import { nextPathOf } from "../next-path.ts";
import { clearCount, LIMITS, refund, spend } from "../rate-limit.ts";
import { isSignUpOpen } from "../sign-up.ts";
import { takeTicket } from "../tickets.ts";
import { emailInput, form, redirect } from "./layout.ts";
import { cookieOf } from "./own-cookies.ts";
import { providerButtons } from "./providers.ts";
import { read, type View, type Visit } from "./visit.ts";

export async function showSignIn(visit: Visit): Promise<View> {
  const { env, fields } = visit;
  const next = nextPathOf(fields.next);
  const organization = /^org_\w{1,50}$/.exec(fields.organization ?? cookieOf(visit, "organization") ?? "")?.[0];
  const inputs = html`${emailInput(fields.email)}
<label>Password<input type="password" name="password" autocomplete="current-password" required></label>`;
  return {
    title: "Sign in",
    content: html`${providerButtons(await providersFor(env, organization ?? ""), { next })}
${form("/sign-in", { next, organization }, "Sign in", inputs)}
<p><a href="/sign-in/reset">Forgot your password?</a></p>
${isSignUpOpen(env) && html`<p><a href="/sign-up">Create an account</a></p>`}
<details><summary>Use your organization's own sign-in</summary><form action="/sign-in">
<input type="hidden" name="next" value="${next}">
<label>Its id<input name="organization" placeholder="org_&hellip;" required></label><button>Find it</button></form></details>`,
  };
}

export async function signIn({ env, context, fields }: Visit): Promise<Response> {
  const { email, password } = read(z.object({ email: Email, password: z.string() }), fields);
  const client = clientOf(env, context.req.raw);
  await spend(env, [LIMITS.triesOfClient, client], [LIMITS.passwordsOfEmail, email]);
  const cookies = await signInWithPassword(env, email, password);
  await commit(env, [refund(env, LIMITS.triesOfClient, client), clearCount(env, LIMITS.passwordsOfEmail, email)]);
  return redirect(nextPathOf(fields.next), cookies);
}

/** Opening the link does not use it up, since terminals and chat programs open links to preview them. */
export function showLink({ fields: { token } }: Visit): View {
  return { title: "Sign in", content: form("/sign-in/link", { token }, "Sign in as the owner") };
}

export async function useLink({ env, fields: { token = "" } }: Visit): Promise<Response> {
  const ticket = await takeTicket(env, "link", token);
  const userId = ticket && (await personOfTokenHolder(env, ticket.memberId));
  if (!userId) refuse("not_found", "This link has been used or has expired. `foldwork sign-in-link` prints a new one.");
  return redirect("/", await startSession(env, userId));
}
