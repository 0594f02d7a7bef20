// All mail goes through here, to one sender: an HTTP endpoint that takes {from, to, subject, text} as JSON.
import { messageOf, refuse } from "../../core/errors.ts";
import type { Env } from "../../durable-objects/env.ts";

const SEND_TIMEOUT_MS = 10_000;

/** Characters with which text could command a terminal or reorder a line. */
const UNSAFE_CHARACTER = /(?!\n)[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu;

export interface MailMessage {
  to: string;
  subject: string;
  /** Plain text. */
  text: string;
}

export function checkMailIsSetUp(env: Env): void {
  if (!env.MAIL_URL && !env.PRINT_MAIL)
    refuse("unavailable", "This server cannot send mail. Its operator must set MAIL_URL and MAIL_FROM.");
}

/** Resolves once the sender has taken it, and refuses if it has not. */
export async function sendMail(env: Env, { to, text, ...message }: MailMessage): Promise<void> {
  checkMailIsSetUp(env);
  const subject = message.subject.replace(/\s+/g, " ");
  if (!env.MAIL_URL) {
    // The local stack passes on only this level.
    console.error(`Mail to ${to}: ${subject}\n${text.replace(/^/gm, "  ")}`.replace(UNSAFE_CHARACTER, " "));
    return;
  }
  const failure = await fetch(env.MAIL_URL, {
    method: "POST",
    headers: {
      "content-type": "application/json",
      ...(env.MAIL_TOKEN && { authorization: `Bearer ${env.MAIL_TOKEN}` }),
    },
    body: JSON.stringify({ from: env.MAIL_FROM, to, subject, text }),
    redirect: "manual",
    signal: AbortSignal.timeout(SEND_TIMEOUT_MS),
  }).then(async (response) => {
    await response.body?.cancel();
    return response.ok ? undefined : `it answered ${response.status}`;
  }, messageOf);
  if (failure === undefined) return;
  console.error(`The mail sender did not take a message: ${failure}`);
  refuse("upstream_failed", "The mail could not be sent. Try again, or tell this server's operator.");
}
