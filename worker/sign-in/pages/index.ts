import { html } from "hono/html";
import { ERROR_STATUS, type ErrorBody } from "../../../core/errors.ts";
import { KIB } from "../../../core/limits.ts";
import type { RequestBody } from "../../http/body.ts";
import { errorBodyOf, type RequestContext } from "../../http/route.ts";
import { checkSameOrigin } from "../cookies.ts";
import { chooseOrganization, showAccount, showSignOut, signOut } from "./account.ts";
import { disconnectClient } from "./clients.ts";
import { decideApproval, showApproval } from "./command-line.ts";
import { decideConsent, showConsent } from "./consent.ts";
import { askToSignUp, finishSignUp, join, showFinishSignUp, showInvitation, showSignUp } from "./joining.ts";
import { page } from "./layout.ts";
import { askForReset, setNewPassword, showNewPassword, showReset } from "./passwords.ts";
import { leaveForProvider, returnFromProvider } from "./providers.ts";
import { showLink, showSignIn, signIn, useLink } from "./sign-in.ts";
import type { View, Visit } from "./visit.ts";

const FORM_MAX_BYTES = 16 * KIB;

type Page = (visit: Visit) => Promise<View | Response> | View;

const PAGES = {
  showAccount,
  chooseOrganization,
  signOut,
  showSignIn,
  signIn,
  showLink,
  useLink,
  showReset,
  askForReset,
  showNewPassword,
  setNewPassword,
  showInvitation,
  join,
  showSignUp,
  askToSignUp,
  showFinishSignUp,
  finishSignUp,
  leaveForProvider,
  returnFromProvider,
  showApproval,
  decideApproval,
  showConsent,
  decideConsent,
  disconnectClient,
} satisfies Record<string, Page>;
export type PageName = keyof typeof PAGES;

/** The form to show again when what it sent is refused. */
const FORMS: Partial<Record<PageName, Page>> = {
  showAccount: showSignOut,
  signIn: showSignIn,
  askForReset: showReset,
  setNewPassword: showNewPassword,
  join: showInvitation,
  askToSignUp: showSignUp,
  finishSignUp: showFinishSignUp,
};

const DEAD_END: View = { title: "That did not work", content: html`<p><a href="/sign-in">Sign in</a></p>` };

async function refusalPage({ code, message, details }: ErrorBody, { title, content }: View): Promise<Response> {
  const response = await page(title, html`<p role="alert">${message}</p>${content}`, ERROR_STATUS[code]);
  const seconds: unknown = Reflect.get(Object(details), "retryAfterSeconds");
  if (seconds) response.headers.set("retry-after", String(seconds));
  return response;
}

async function formOf(name: PageName, visit: Visit | undefined): Promise<View> {
  try {
    const view = visit && (await FORMS[name]?.(visit));
    return view && !(view instanceof Response) ? view : DEAD_END;
  } catch {
    return DEAD_END;
  }
}

export async function servePage(name: PageName, context: RequestContext, body: RequestBody): Promise<Response> {
  const { env, req } = context;
  let visit: Visit | undefined;
  try {
    let sent = new URL(req.url).search;
    if (req.method === "POST") {
      // Signing in too: another site must not sign a browser in as someone of its choosing.
      checkSameOrigin(env, req.raw);
      sent = new TextDecoder().decode(await body.bytes(FORM_MAX_BYTES));
    }
    visit = { env, context, fields: Object.fromEntries(new URLSearchParams(sent)) };
    const result = await PAGES[name](visit);
    return result instanceof Response ? result : await page(result.title, result.content);
  } catch (error) {
    await body.discard().catch(() => {});
    return refusalPage(errorBodyOf(error), await formOf(name, visit));
  }
}
