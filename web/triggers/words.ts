// Triggers, said in plain words.
import type { Binding } from "../../core/manifest.ts";
import type { Where } from "../../core/triggers/where.ts";
import { humanize } from "../../sdk/react/kit/format.ts";
import { describeSchedule } from "../../sdk/react/schedule-words.ts";

const SENDERS: Record<string, string> = { github: "GitHub", gitlab: "GitLab", standard: "Standard Webhooks" };

export function describeVerification(scheme: string | null | undefined): string {
  if (!scheme) return "Anyone who has its URL can send to it.";
  if (scheme === "token") return "Each request must carry a shared token.";
  if (scheme === "hmac") return "Each request must be signed with a shared secret.";
  return `Each request must be signed by ${SENDERS[scheme] ?? humanize(scheme)}.`;
}

function joined(parts: string[], word: string, isInner: boolean): string {
  return isInner && parts.length > 1 ? `(${parts.join(` ${word} `)})` : parts.join(` ${word} `);
}

export function describeWhere(where: Where, path: string[] = [], isInner = false): string {
  const subject = path.join(".").replace(/^payload\./, "") || "the input";
  if (typeof where !== "object" || where === null) return `${subject} is ${JSON.stringify(where)}`;
  const each = (list: Where[], word: string, isWrapped: boolean): string =>
    joined(
      list.map((one) => describeWhere(one, path, isWrapped || list.length > 1)),
      word,
      isWrapped,
    );
  if (Array.isArray(where)) return each(where, "or", isInner);
  const entries = Object.entries(where);
  const isWrapped = isInner || entries.length > 1;
  const parts = entries.map(([key, operand]) => {
    if (key === "$or" || key === "$and") return each(operand, key.slice(1), isWrapped);
    if (key === "$exists") return `${subject} is ${operand ? "there" : "missing"}`;
    if (key === "$prefix") return `${subject} starts with ${JSON.stringify(operand)}`;
    if (key === "$not") return `not (${describeWhere(operand, path)})`;
    return describeWhere(operand, [...path, key.replace(/^\$\$/, "$")], isWrapped);
  });
  return joined(parts, "and", isInner) || `${subject} is anything`;
}

function describeEvent({ kind, config }: Binding, workflowName: string): [title: string, detail?: string] {
  switch (kind) {
    case "webhook": {
      const answer = config.answer ? " Its sender is given the run's result." : "";
      return [`A request to the webhook “${config.name}”`, describeVerification(config.verify?.scheme) + answer];
    }
    case "tool":
      return [`A call of the tool “${config.name ?? workflowName}”`, config.description];
    case "schedule":
      return [describeSchedule(config)];
    case "push":
      return [config.branch ? `A change of the branch “${config.branch}”` : "A change of any branch or tag"];
    case "run.failed":
      return [
        `A failed run of ${config.workflow ? `“${config.workflow}”` : "any workflow"}`,
        "It is given that run's input and error.",
      ];
    case "operator":
      return [`The event “${config.name}”`];
  }
}

export function describeTrigger(binding: Binding, workflowName: string): { title: string; details: string[] } {
  const [title, detail] = describeEvent(binding, workflowName);
  const { reach, config } = binding;
  const effect = reach?.action === "signal" ? `sends the signal “${reach.signal}” to` : "cancels";
  const details = [
    detail,
    config.where !== undefined && `Only when ${describeWhere(config.where)}.`,
    reach && `It starts nothing, and ${effect} the run for its ${reach.key.join(" and ")}.`,
  ];
  return { title, details: details.filter((one) => typeof one === "string") };
}
