// The commands that say who may do what in a project, with their arguments and their help.
import { type Command, InvalidArgumentError } from "commander";
import { LIMIT_MAX_COUNT } from "../core/access/limits.ts";
import type { Grants } from "../core/access/role.ts";
import { expiry, nonEmpty, wholeNumber } from "./arguments.ts";
import {
  createToken,
  deleteMembership,
  listMemberships,
  listRoles,
  listTokens,
  revokeToken,
  setMembership,
  showAccess,
} from "./commands/access.ts";
import { audit } from "./commands/audit.ts";
import { disable, enable, listEnablements } from "./commands/enablements.ts";
import { setLimits, showLimits, showUsage } from "./commands/usage.ts";

const DEFAULT_AUDIT_COUNT = 50;

function grant(text: string, earlier: Grants = {}): Grants {
  const [, name, value] = /^([^=]+)=(.+)$/s.exec(text) ?? [];
  if (!name || !value) throw new InvalidArgumentError("It must be NAME=VALUE, such as customer=acme.");
  return { ...earlier, [name]: [...(Object.hasOwn(earlier, name) ? (earlier[name] ?? []) : []), value] };
}

const limit = (text: string): number | "none" => (text === "none" ? text : wholeNumber(1, LIMIT_MAX_COUNT)(text));

function withLimits(command: Command): Command {
  return command
    .option("--per-minute <count>", 'tool calls, messages and starts a minute, or "none" for no limit', limit)
    .option("--per-day <count>", "the same for each day, in UTC", limit)
    .option("--per-month <count>", "the same for each month", limit);
}

export function withHolding(command: Command): Command {
  return withLimits(command)
    .option("--role <slug>", "a role; repeat it for more", (slug, earlier: string[] = []) => [...earlier, slug])
    .option("--grant <name=value>", "a value for {name} in its roles; repeat it for more", grant);
}

export function addAccessCommands(program: Command): void {
  program
    .command("access")
    .description("show what you may do in the project")
    .action((_options, command) => showAccess(command.optsWithGlobals()));
  program
    .command("roles")
    .description("list the project's roles, and say why any is invalid")
    .action((_options, command) => listRoles(command.optsWithGlobals()));

  const tokens = program.command("tokens").description("create, list or revoke the project's tokens");
  tokens
    .command("list", { isDefault: true })
    .description("list the tokens, with their last use (the default)")
    .action((_options, command) => listTokens(command.optsWithGlobals()));
  withHolding(tokens.command("create <name>"))
    .description("create a token and print it, once")
    .option("--expires-in <duration>", "such as 12h or 90d (default: never)", expiry)
    .option("--external-user-id <id>", "your own id for its holder", nonEmpty)
    .action((name, _options, command) => createToken(name, command.optsWithGlobals()));
  tokens
    .command("revoke <id>")
    .description("revoke a token")
    .action((tokenId, _options, command) => revokeToken(tokenId, command.optsWithGlobals()));

  const memberships = program.command("memberships").description("give members roles in the project");
  memberships
    .command("list", { isDefault: true })
    .description("list the memberships (the default)")
    .action((_options, command) => listMemberships(command.optsWithGlobals()));
  withHolding(memberships.command("set <member>"))
    .description("give a member these roles and grants, in place of any others")
    .action((member, _options, command) => setMembership(member, command.optsWithGlobals()));
  memberships
    .command("delete <member>")
    .description("take a member out of the project")
    .action((member, _options, command) => deleteMembership(member, command.optsWithGlobals()));

  const limits = program.command("limits").description("show or set how many calls a token or a member may make");
  limits
    .command("show [holder]", { isDefault: true })
    .description('show those of a token or a member, or "default", or your own, with how much is used (the default)')
    .action((holder, _options, command) => showLimits(holder, command.optsWithGlobals()));
  withLimits(limits.command("set <holder>"))
    .description('set those of a token or a member, or "default"; one that you leave out goes back to its default')
    .action((holder, _options, command) => setLimits(holder, command.optsWithGlobals()));
  program
    .command("usage")
    .description("count tool calls and run starts by day, holder and tool")
    .option("--from <day>", "such as 2027-01-31, in UTC (default: the first of the month)", nonEmpty)
    .option("--through <day>", "the last day", nonEmpty)
    .option("--holder <id>", "only this token's or member's", nonEmpty)
    .option("--mine", "only your own, which needs no permission")
    .action((_options, command) => showUsage(command.optsWithGlobals()));

  const FOR_ME = "for yourself: its runs act as you, on this exact commit";
  program
    .command("enable <workflow>")
    .description("show what a workflow's triggers would be allowed, and enable them once you agree")
    .option("--for-me", FOR_ME)
    .option("--digest <digest>", "agree without being asked, to the preview that has this digest")
    .action((workflow, _options, command) => enable(workflow, command.optsWithGlobals()));
  program
    .command("disable <workflow>")
    .description("stop a workflow's triggers")
    .option("--for-me", "your own enablement")
    .option("--member <id>", "that member's enablement")
    .action((workflow, _options, command) => disable(workflow, command.optsWithGlobals()));
  program
    .command("enablements")
    .description("list the enabled workflows")
    .option("--for-me", "only your own, with their webhook URLs")
    .action((_options, command) => listEnablements(command.optsWithGlobals()));

  program
    .command("audit")
    .description("list changes of access, secrets, deployments and enablements, newest first")
    .option("--organization", "those of the organization, such as of its members")
    .option("--action <action>", 'only these, as in "token" or "token.revoked"', nonEmpty)
    .option("--limit <number>", "how many", wholeNumber(1, 100_000), DEFAULT_AUDIT_COUNT)
    .action((_options, command) => audit(command.optsWithGlobals()));
}
