// Sends the person to their browser, and waits on loopback for it to come back.
import { spawn } from "node:child_process";
import { createServer } from "node:http";
import { Refusal } from "../core/errors.ts";
import { newToken } from "../core/ids.ts";
import { LOGIN_APPROVAL_PATH, type LoginRequest } from "../core/login.ts";
import { notice } from "./output.ts";
import { LOOPBACK, listenOnLoopback } from "./stack/port.ts";

const APPROVAL_WAIT_MINUTES = 10;

/** The URL has been printed too, so a failure needs no word. */
function openBrowser(url: string): void {
  const program = process.env.BROWSER || (process.platform === "darwin" ? "open" : "xdg-open");
  spawn(program, [url], { stdio: "ignore", detached: true })
    .on("error", () => {})
    .unref();
}

/** Gives the code. */
export async function approvalInBrowser(
  url: string,
  asked: Omit<LoginRequest, "redirect_uri" | "state">,
  opensBrowser: boolean,
): Promise<string> {
  const state = newToken();
  const { promise, resolve, reject } = Promise.withResolvers<string>();
  const fail = (message: string): void => reject(new Refusal({ code: "unauthenticated", message }));
  const server = createServer((request, response) => {
    const answer = URL.parse(request.url ?? "", `http://${LOOPBACK}`)?.searchParams;
    // Any page can make the browser call this port.
    if (answer?.get("state") !== state) return void response.writeHead(404).end();
    const code = answer.get("code");
    response
      .writeHead(200, { "content-type": "text/plain; charset=utf-8", connection: "close" })
      .end(`${code ? "Approved" : "Denied"}. You can close this tab and go back to the terminal.\n`, () =>
        code ? resolve(code) : fail("The login was denied in the browser."),
      );
  });
  const port = await listenOnLoopback(server, 0);
  const request: LoginRequest = { ...asked, state, redirect_uri: `http://${LOOPBACK}:${port}/callback` };
  const approvalUrl = `${url}${LOGIN_APPROVAL_PATH}?${new URLSearchParams(request)}`;
  notice(`Approve this login in a browser on this computer:\n  ${approvalUrl}`);
  if (opensBrowser) openBrowser(approvalUrl);
  const timer = setTimeout(
    fail,
    APPROVAL_WAIT_MINUTES * 60_000,
    `Nobody approved it within ${APPROVAL_WAIT_MINUTES} minutes.`,
  );
  return promise.finally(() => {
    clearTimeout(timer);
    server.close();
    server.closeAllConnections();
  });
}
