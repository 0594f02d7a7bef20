import { ACCOUNT_PATH } from "../../core/console-paths.ts";
import { LOGIN_APPROVAL_PATH, LOGIN_TOKEN_PATH } from "../../core/login.ts";
import { type App, route } from "../http/route.ts";
import { AUTHORIZE_PATH } from "../oauth/addresses.ts";
import type { PageName } from "./pages/index.ts";

const ROUTES: [method: "GET" | "POST", path: string, page: PageName][] = [
  ["GET", ACCOUNT_PATH, "showAccount"],
  ["POST", "/sign-in/organization", "chooseOrganization"],
  ["POST", "/sign-out", "signOut"],
  ["GET", "/sign-in", "showSignIn"],
  ["POST", "/sign-in", "signIn"],
  ["GET", "/sign-in/link", "showLink"],
  ["POST", "/sign-in/link", "useLink"],
  ["GET", "/sign-in/reset", "showReset"],
  ["POST", "/sign-in/reset", "askForReset"],
  ["GET", "/sign-in/new-password", "showNewPassword"],
  ["POST", "/sign-in/new-password", "setNewPassword"],
  ["GET", "/sign-in/invitation", "showInvitation"],
  ["POST", "/sign-in/invitation", "join"],
  ["GET", "/sign-up", "showSignUp"],
  ["POST", "/sign-up", "askToSignUp"],
  ["GET", "/sign-up/finish", "showFinishSignUp"],
  ["POST", "/sign-up/finish", "finishSignUp"],
  ["POST", "/sign-in/provider", "leaveForProvider"],
  ["GET", "/sign-in/callback/:providerId", "returnFromProvider"],
  ["GET", LOGIN_APPROVAL_PATH, "showApproval"],
  ["POST", LOGIN_APPROVAL_PATH, "decideApproval"],
  ["GET", AUTHORIZE_PATH, "showConsent"],
  ["POST", AUTHORIZE_PATH, "decideConsent"],
  ["POST", "/sign-in/disconnect", "disconnectClient"],
];

/** The pages, and better-auth with them, are evaluated on first use: an isolate that serves only runs never pays. */
export function addSignInRoutes(app: App): void {
  for (const [method, path, page] of ROUTES)
    app.on(
      method,
      path,
      route(async (context, body) => (await import("./pages/index.ts")).servePage(page, context, body)),
    );
  app.post(
    LOGIN_TOKEN_PATH,
    route(async ({ env }, body) => (await import("./pages/command-line.ts")).exchangeCode(env, body)),
  );
}
