// A skill is Markdown under YAML front matter, as coding agents read it.
import { parse } from "yaml";
import { z } from "zod";
import { messageOf, refuse } from "../../core/errors.ts";
import { describeIssues } from "../../core/issues.ts";
import { formatBytes, VALUE_MAX_BYTES } from "../../core/limits.ts";

/** Longer front matter is refused. */
const FRONT_MATTER_MAX_CHARACTERS = 8192;
const ATTACHMENTS_MAX_COUNT = 20;

const FRONT_MATTER = /^\uFEFF?---[ \t]*\r?\n(.*?)(?<=\n)---[ \t]*(?:\r?\n|$)/s;

/** All that the user typed, in a skill that names no arguments. */
const ALL_ARGUMENTS = "ARGUMENTS";

const Argument = z.preprocess(
  (argument) => (typeof argument === "string" ? { name: argument } : argument),
  z.object({
    name: z.string().regex(/^[A-Za-z_]\w{0,63}$/, "must be a name in letters, digits and underscores"),
    description: z.string().optional(),
    required: z.boolean().default(true),
  }),
);

const FrontMatter = z.object({
  title: z.string().optional(),
  description: z.string().optional(),
  arguments: z
    .preprocess((list) => (typeof list === "string" ? list.trim().split(/\s+/) : list), z.array(Argument))
    .default([]),
  attachments: z.array(z.string()).max(ATTACHMENTS_MAX_COUNT).default([]),
});

export type Skill = z.infer<typeof FrontMatter> & { body: string };

function refuseSkill(why: string): never {
  refuse("invalid_input", `This skill's front matter is not valid: ${why}`);
}

export function parseSkill(text: string): Skill {
  const [whole = "", yaml = ""] = FRONT_MATTER.exec(text) ?? [];
  if (yaml.length > FRONT_MATTER_MAX_CHARACTERS) refuseSkill(`it has over ${FRONT_MATTER_MAX_CHARACTERS} characters.`);
  let fields: unknown;
  try {
    fields = parse(yaml, { logLevel: "error", prettyErrors: false });
  } catch (error) {
    refuseSkill(`${messageOf(error)}.`);
  }
  // A key with nothing after it is null in YAML.
  if (z.util.isPlainObject(fields)) for (const key in fields) fields[key] ??= undefined;
  const { data, error } = FrontMatter.safeParse(fields ?? {});
  if (error) refuseSkill(`${describeIssues(error.issues, "skill")}.`);
  const body = text.slice(whole.length).trim();
  if (data.arguments.length === 0 && body.includes(`$${ALL_ARGUMENTS}`))
    data.arguments.push({ name: ALL_ARGUMENTS, required: false });
  return { ...data, body };
}

/** In one pass, so that a value which looks like a placeholder stays as it is. */
export function fillSkill(skill: Skill, given: Record<string, string>): string {
  const values = new Map<string, string>();
  for (const { name, required } of skill.arguments) {
    const value = Object.hasOwn(given, name) ? given[name] : undefined;
    if (required && value === undefined) refuse("invalid_request", `This prompt needs the argument "${name}".`);
    values.set(name, value ?? "");
  }
  let added = 0;
  return skill.body.replace(/\$(\w+)/g, (placeholder, name: string) => {
    const value = values.get(name) ?? placeholder;
    added += value.length;
    if (added > VALUE_MAX_BYTES)
      refuse("too_large", `The arguments fill in more than ${formatBytes(VALUE_MAX_BYTES)}.`);
    return value;
  });
}
