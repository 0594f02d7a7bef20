// An alert as each type of channel takes it. Names and messages are users' text, and often a stranger's.
import { createHmac, randomBytes } from "node:crypto";
import type { AlertView } from "../../core/operations/alerts.ts";
import { counted } from "./view.ts";

const SHOWN_CAUSES_MAX_COUNT = 5;
const SECRET_PREFIX = "whsec_";

/** So that it cannot pass for a line of ours. */
export const oneLine = (text: string): string =>
  text
    .replace(/[\s\p{Cc}\u202a-\u202e\u2066-\u2069]+/gu, " ")
    .trim()
    .toWellFormed();

const headingOf = ({ projectName, title }: AlertView): string => oneLine(`[${projectName}] ${title}`);

function linesOf({ causes, firstAt, lastAt }: AlertView): string[] {
  const lines = causes
    .slice(0, SHOWN_CAUSES_MAX_COUNT)
    .map(({ count, message }) => `${count.toLocaleString("en-US")} × ${oneLine(message)}`);
  if (causes.length > lines.length) lines.push(`And ${counted(causes.length - lines.length, "other cause")}.`);
  return [...lines, firstAt === lastAt ? `At ${firstAt}.` : `From ${firstAt} to ${lastAt}.`];
}

export function mailOf(alert: AlertView): { subject: string; text: string } {
  const subject = headingOf(alert);
  const why = "You get this through an alert channel of the project. `foldwork alerts list` shows who set it.";
  const links = alert.answerUrl ? [`Answer in your inbox: ${alert.answerUrl}`, `The alert: ${alert.url}`] : [alert.url];
  return { subject, text: [subject, ...linesOf(alert), ...links, `Look further: ${alert.command}`, why].join("\n\n") };
}

const escapedForSlack = (text: string): string =>
  text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");

/** Users' text goes only into plain text. A line each keeps a section under Slack's 3,000 characters. */
export function slackMessageOf(alert: AlertView): object {
  const heading = headingOf(alert);
  const link = alert.answerUrl ? `<${alert.answerUrl}|Answer in your inbox>` : `<${alert.url}|Open the alert>`;
  const texts = [
    ...[heading, ...linesOf(alert)].map((line) => ({ type: "plain_text", text: escapedForSlack(line), emoji: false })),
    { type: "mrkdwn", text: `${link}, or run \`${alert.command}\``, verbatim: true },
  ];
  return {
    text: escapedForSlack(heading),
    mrkdwn: false,
    unfurl_links: false,
    blocks: texts.map((text) => ({ type: "section", text })),
  };
}

export function newSigningSecret(): string {
  return SECRET_PREFIX + randomBytes(32).toString("base64");
}

/** As Standard Webhooks has it. The id is the same in each attempt, and the time is the attempt's. */
export function signedWebhookOf(alert: AlertView, secret: string): { body: string; headers: Record<string, string> } {
  const body = JSON.stringify({ type: alert.kind, timestamp: alert.createdAt, data: alert });
  const seconds = String(Math.floor(Date.now() / 1000));
  const signature = createHmac("sha256", Buffer.from(secret.slice(SECRET_PREFIX.length), "base64"))
    .update(`${alert.id}.${seconds}.${body}`)
    .digest("base64");
  return {
    body,
    headers: { "webhook-id": alert.id, "webhook-timestamp": seconds, "webhook-signature": `v1,${signature}` },
  };
}
