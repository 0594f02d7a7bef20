// A connector's question in a terminal.
import { refuse } from "../../core/errors.ts";
import { type Field, Form } from "../../core/sessions/elicitation.ts";
import type { AskResponse } from "../../core/sessions/items.ts";
import type { SessionRequest } from "../../core/sessions/state.ts";
import { indent } from "../output.ts";

type Connector = NonNullable<NonNullable<SessionRequest["call"]>["connector"]>;

function describeField(name: string, field: Field, isRequired: boolean): string {
  const { type, format, title, description, items } = field;
  const titled = field.oneOf ?? (items && "anyOf" in items ? items.anyOf : undefined);
  const choices =
    titled?.map((choice) => `${choice.const} (${choice.title ?? choice.const})`) ??
    field.enum ??
    (items && "enum" in items ? items.enum : undefined);
  const facts = [
    format ?? type,
    !isRequired && "optional",
    choices && `of ${choices.join(", ")}`,
    field.default !== undefined && `usually ${JSON.stringify(field.default)}`,
  ];
  return `${name} (${facts.filter(Boolean).join("; ")}) ${description ?? title ?? ""}`.trim();
}

export function describeForm({ text, schema }: SessionRequest, { name, host, url }: Connector): string {
  const { properties, required = [] } = Form.parse(schema);
  const fields = Object.entries(properties).map(([key, field]) => describeField(key, field, required.includes(key)));
  const how = url
    ? `It wants you to open a page of ${new URL(url).host}: ${url}\nAnswer accept once you are done there`
    : (["Answer accept", "Answer with the value"][fields.length] ?? "Answer with a JSON object of those fields");
  const said = indent([text, ...fields].join("\n"));
  return `[question from the connector ${name}, at ${host}]\n${said}\n${how}, or decline or cancel.`;
}

export function answerOf({ schema }: SessionRequest, typed: string): AskResponse {
  const action = (["accept", "decline", "cancel"] as const).find((one) => one === typed.toLowerCase());
  if (action) return { action };
  const [only, another] = Object.entries(Form.parse(schema).properties);
  const isBare = only && !another && !typed.startsWith("{");
  if (isBare && only[1].type === "string") return { value: { [only[0]]: typed } };
  if (isBare && only[1].type === "boolean" && /^(y|yes|n|no)$/i.test(typed))
    return { value: { [only[0]]: /^y/i.test(typed) } };
  try {
    return { value: isBare ? { [only[0]]: JSON.parse(typed) } : JSON.parse(typed) };
  } catch {
    refuse(
      "invalid_request",
      "That is not JSON. Answer with the fields that the connector asks for, or decline or cancel.",
    );
  }
}
