// Sends the person to their browser, and waits on loopback for it to come back.
import { spawn } from "node:child_process";
import { createServer } from "node:http";
import { Refusal } from "../core/errors.ts";
import { LOOPBACK, listenOnLoopback } from "./stack/port.ts";

const APPROVAL_WAIT_MINUTES = 10;

/** The URL has been printed too, so a failure needs no word. */
function openBrowser(url: string): void {
  const program = process.env.BROWSER || (process.platform === "darwin" ? "open" : "xdg-open");
  spawn(program, [url], { stdio: "ignore", detached: true })
    .on("error", () => {})
    .unref();
}

/** `begin` prints and gives a URL with a `state`. The result is the URL by which the browser came back with it. */
export async function returnFromBrowser(begin: (port: number) => Promise<string>, opensBrowser: boolean): Promise<URL> {
  const { promise, resolve, reject } = Promise.withResolvers<URL>();
  let state: string | null = null;
  const server = createServer((request, response) => {
    const answer = URL.parse(request.url ?? "", `http://${LOOPBACK}`);
    // Any page can make the browser call this port.
    if (!state || answer?.searchParams.get("state") !== state) return void response.writeHead(404).end();
    const outcome = answer.searchParams.get("code") ? "Approved" : "Denied";
    response
      .writeHead(200, { "content-type": "text/plain; charset=utf-8", connection: "close" })
      .end(`${outcome}. You can close this tab and go back to the terminal.\n`, () => resolve(answer));
  });
  const port = await listenOnLoopback(server, 0);
  const message = `Nobody approved it within ${APPROVAL_WAIT_MINUTES} minutes.`;
  const timer = setTimeout(
    () => reject(new Refusal({ code: "unauthenticated", message })),
    APPROVAL_WAIT_MINUTES * 60_000,
  );
  try {
    const url = await begin(port);
    state = new URL(url).searchParams.get("state");
    if (opensBrowser) openBrowser(url);
    return await promise;
  } finally {
    clearTimeout(timer);
    server.close();
    server.closeAllConnections();
  }
}
