// Has the person approve a login in their browser.
import { refuse } from "../core/errors.ts";
import { newToken } from "../core/ids.ts";
import { LOGIN_APPROVAL_PATH, type LoginRequest } from "../core/login.ts";
import { returnFromBrowser } from "./browser-return.ts";
import { notice } from "./output.ts";
import { LOOPBACK } from "./stack/port.ts";

/** Gives the code. */
export async function approvalInBrowser(
  url: string,
  asked: Omit<LoginRequest, "redirect_uri" | "state">,
  opensBrowser: boolean,
): Promise<string> {
  const { searchParams } = await returnFromBrowser(async (port) => {
    const request: LoginRequest = { ...asked, state: newToken(), redirect_uri: `http://${LOOPBACK}:${port}/callback` };
    const approvalUrl = `${url}${LOGIN_APPROVAL_PATH}?${new URLSearchParams(request)}`;
    notice(`Approve this login in a browser on this computer:\n  ${approvalUrl}`);
    return approvalUrl;
  }, opensBrowser);
  return searchParams.get("code") || refuse("unauthenticated", "The login was denied in the browser.");
}
