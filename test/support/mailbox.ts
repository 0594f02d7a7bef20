// A mail sender that keeps what it is given, for tests in any process to read.
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { setTimeout as delay } from "node:timers/promises";
import { listenOnLoopback } from "../../cli/stack/port.ts";

const TOKEN = "the-senders-token";
const MAIL_WAIT_MS = 20_000;

interface Mail {
  from: string;
  to: string;
  subject: string;
  text: string;
}

export async function startMailbox() {
  let mails: Mail[] = [];
  const server = createServer(async (request, response) => {
    if (request.method === "GET") {
      const to = decodeURIComponent(String(request.url).slice(1));
      response.end(JSON.stringify(mails.filter((mail) => mail.to === to)));
      mails = mails.filter((mail) => mail.to !== to);
      return;
    }
    const mail = (await json(request)) as Mail;
    const isTaken = request.headers.authorization === `Bearer ${TOKEN}` && !mail.to.startsWith("bounce");
    if (isTaken) mails.push(mail);
    response.writeHead(isTaken ? 200 : 422).end();
  });
  const mailUrl = `http://127.0.0.1:${await listenOnLoopback(server, 0)}`;
  return {
    mailUrl,
    /** For `startStack`. */
    env: { FOLDWORK_MAIL_URL: mailUrl, FOLDWORK_MAIL_TOKEN: TOKEN, FOLDWORK_MAIL_FROM: "foldwork@example.com" },
    stop() {
      server.close();
      server.closeAllConnections();
    },
  };
}

/** Those that have come since the last call. */
export async function takeMails({ mailUrl }: { mailUrl: string }, to: string) {
  return (await (await fetch(`${mailUrl}/${encodeURIComponent(to)}`)).json()) as Mail[];
}

/** Waits for a mail to that address, and gives the link in it. */
export async function linkMailedTo(server: { mailUrl: string }, to: string) {
  for (const deadline = Date.now() + MAIL_WAIT_MS; Date.now() < deadline; await delay(20)) {
    const link = (await takeMails(server, to)).at(-1)?.text.match(/^http\S+$/m)?.[0];
    if (link) return link;
  }
  throw new Error(`No mail with a link came for ${to}.`);
}
