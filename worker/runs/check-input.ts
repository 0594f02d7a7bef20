import { type OutputUnit, Validator } from "@cfworker/json-schema";
import { refuse } from "../../core/errors.ts";
import { cut, exceedsBytes, formatPath, NotJsonError, toJsonText } from "../../core/json.ts";
import { formatBytes } from "../../core/limits.ts";
import type { WorkflowManifest } from "../../core/manifest.ts";

const PROBLEMS_MAX_SHOWN = 5;

const validators = new WeakMap<WorkflowManifest, Validator>();

export function inputText(input: unknown, maxBytes: number): string {
  try {
    const text = toJsonText(input, "input");
    if (!exceedsBytes(text, maxBytes)) return text;
  } catch (error) {
    if (error instanceof NotJsonError) refuse("invalid_input", error.message);
    throw error;
  }
  refuse("too_large", `The input is larger than the limit of ${formatBytes(maxBytes)} of JSON.`);
}

/** Why the input does not fit the workflow's type, if it does not. */
export function misfitOf(workflow: WorkflowManifest, input: unknown): string | undefined {
  const validator = validators.get(workflow) ?? new Validator(workflow.inputSchema, "2020-12");
  validators.set(workflow, validator);
  const { valid, errors } = validator.validate(input);
  if (valid) return undefined;
  const problems = new Set(errors.filter((error, index) => isCause(error, errors[index + 1])).map(describe));
  return `The input does not fit ${workflow.name}. ${[...problems].slice(0, PROBLEMS_MAX_SHOWN).join(" ")}`;
}

/** The validator also reports each schema on the way down, just before what failed inside it. */
function isCause({ keyword, keywordLocation }: OutputUnit, next: OutputUnit | undefined): boolean {
  return keyword !== "$ref" && !next?.keywordLocation.startsWith(`${keywordLocation}/`);
}

function describe({ instanceLocation, error }: OutputUnit): string {
  const path = instanceLocation
    .split("/")
    .slice(1)
    .map((key) => (/^\d+$/.test(key) ? Number(key) : decodeURI(key).replaceAll("~1", "/").replaceAll("~0", "~")));
  const reason = error
    .replace(/^Instance type "(\w+)" is invalid\. Expected (.*)\.$/, "expected $2, got $1.")
    .replace(/^Instance does not have required property/, "it lacks the required property")
    .replace(/^Instance/, "it");
  return `${formatPath("input", path)}: ${cut(reason, 300)}`;
}
