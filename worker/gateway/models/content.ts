// A conversation may hold only what it carries itself. A URL in it would have the provider take data out of the
// sandbox, an id would read what the key's account has stored, and a tool can be declared there as well as in `tools`.
import { refuse } from "../../../core/errors.ts";
import { formatPath } from "../../../core/json.ts";

export const OUTSIDE = "is refused, since the provider would act outside the sandbox";
export const STORED = "is refused, since it names what the provider's account has stored";
const FETCHED = `${OUTSIDE}. Send the content itself, in base64`;

/** No API nests its content nearly so deep. */
const CONTENT_MAX_DEPTH = 32;

/** The fields of a request that hold content, in any of the APIs. */
const CONTENT_FIELDS = ["system", "messages", "instructions", "input"];

/** The arguments of a call are the model's own words, and the provider acts on none. */
const ARGUMENT_KEYS = new Set(["input", "arguments"]);

interface Flaw {
  path: PropertyKey[];
  why: string;
}
type Check = (value: unknown, depth: number) => Flaw | undefined;

const flaw = (why: string): Flaw => ({ path: [], why });
const isObject = (value: unknown): value is Record<string, unknown> => typeof value === "object" && value !== null;

function inMembers(value: unknown, depth: number, checkOf: (key: string) => Check | undefined): Flaw | undefined {
  if (!isObject(value)) return undefined;
  if (depth > CONTENT_MAX_DEPTH) return flaw(`is nested more than ${CONTENT_MAX_DEPTH} deep`);
  for (const key of Object.keys(value)) {
    const found = value[key] === null ? undefined : checkOf(key)?.(value[key], depth + 1);
    if (found) return { ...found, path: [Array.isArray(value) ? Number(key) : key, ...found.path] };
  }
  return undefined;
}

const inTools: Check = (tools, depth) => inMembers(tools, depth, () => inTool);

/** Only those that the harness itself runs. */
const inTool: Check = (tool, depth) => {
  const { type, execution } = Object(tool);
  if (type === "namespace") return inMembers(tool, depth, (key) => (key === "tools" ? inTools : undefined));
  if (type === "tool_search") return execution === "client" ? undefined : flaw(OUTSIDE);
  return type == null || type === "function" || type === "custom" ? undefined : flaw(OUTSIDE);
};

const inUrl: Check = (url, depth) =>
  typeof url !== "string" ? inContent(url, depth) : url.startsWith("data:") ? undefined : flaw(FETCHED);

/** Some providers take a URL here too. Base64 has no colon. */
const inFileData: Check = (data, depth) => (String(data).includes(":") ? inUrl(data, depth) : undefined);

function checkOfKey(key: string): Check | undefined {
  if (key === "tools") return inTools;
  if (key === "definition") return inTool;
  if (key === "file_id" || key === "file_ids") return () => flaw(STORED);
  if (key === "file_data") return inFileData;
  if (key === "url" || key.endsWith("_url")) return inUrl;
  return ARGUMENT_KEYS.has(key) ? undefined : inContent;
}

const inContent: Check = (value, depth) => {
  if (!isObject(value)) return undefined;
  // A reference need not name its type.
  const isReference = value.type === "item_reference" || (value.id != null && !value.type && !value.role);
  return isReference ? flaw(STORED) : inMembers(value, depth, checkOfKey);
};

export function checkContent(request: unknown): void {
  const found = inMembers(request, 0, (key) =>
    key === "tools" ? inTools : CONTENT_FIELDS.includes(key) ? inContent : undefined,
  );
  if (found) refuse("invalid_request", `${formatPath("", found.path)} ${found.why}.`);
}
