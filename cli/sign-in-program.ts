// The commands for signing in and for the organization's people, with their arguments and their help.
import { Argument, type Command } from "commander";
import { withHolding } from "./access-program.ts";
import { nonEmpty } from "./arguments.ts";
import { login, logout, signInLink, whoami } from "./commands/login.ts";
import {
  deleteProvider,
  invite,
  listClients,
  listInvitations,
  listMembers,
  listOwnTokens,
  listProviders,
  removeMember,
  revokeClient,
  revokeInvitation,
  revokeOwnToken,
  setProvider,
  setRole,
} from "./commands/members.ts";

export function addSignInCommands(program: Command): void {
  program
    .command("login")
    .description("sign in through the browser, and save a token for the other commands")
    .argument("[url]", "the server (default: the one that commands talk to now)")
    .option("--organization <id>", "the organization to sign in to", nonEmpty)
    .option("--no-browser", "only print the address to open")
    .action((url, _options, command) => login(url, command.optsWithGlobals()));
  program
    .command("logout")
    .description("revoke the saved token and delete it")
    .action((_options, command) => logout(command.optsWithGlobals()));
  program
    .command("whoami")
    .description("show the server, the member and the organization that commands use")
    .action((_options, command) => whoami(command.optsWithGlobals()));
  program
    .command("sign-in-link")
    .description("print a link that signs a browser in once, for an owner who has only a token")
    .action((_options, command) => signInLink(command.optsWithGlobals()));

  const ownTokens = program.command("own-tokens").description("list or revoke your own tokens");
  ownTokens
    .command("list", { isDefault: true })
    .description("list them, with their last use (the default)")
    .action((_options, command) => listOwnTokens(command.optsWithGlobals()));
  ownTokens
    .command("revoke <id>")
    .description("revoke one")
    .action((id, _options, command) => revokeOwnToken(id, command.optsWithGlobals()));

  const clients = program.command("clients").description("list or disconnect the MCP clients that act for you");
  clients
    .command("list", { isDefault: true })
    .description("list them, with their last use (the default)")
    .action((_options, command) => listClients(command.optsWithGlobals()));
  clients
    .command("revoke <id>")
    .description("disconnect one")
    .action((id, _options, command) => revokeClient(id, command.optsWithGlobals()));

  const members = program.command("members").description("invite, list or remove the organization's members");
  members
    .command("list", { isDefault: true })
    .description("list the members (the default)")
    .action((_options, command) => listMembers(command.optsWithGlobals()));
  withHolding(members.command("invite <email>"))
    .description("mail an invitation, with roles in the project if you give any")
    .option("--owner", "as an owner of the organization")
    .action((email, _options, command) => invite(email, command.optsWithGlobals()));
  members
    .command("set-role")
    .description("make someone an owner or a member")
    .argument("<id-or-email>")
    .addArgument(new Argument("<role>").choices(["owner", "member"]))
    .action((member, role, _options, command) => setRole(member, role, command.optsWithGlobals()));
  members
    .command("remove <id-or-email>")
    .description("remove a member, with their tokens and memberships")
    .action((member, _options, command) => removeMember(member, command.optsWithGlobals()));

  const invitations = program.command("invitations").description("list or revoke open invitations");
  invitations
    .command("list", { isDefault: true })
    .description("list them (the default)")
    .action((_options, command) => listInvitations(command.optsWithGlobals()));
  invitations
    .command("revoke <id>")
    .description("revoke one")
    .action((id, _options, command) => revokeInvitation(id, command.optsWithGlobals()));

  const providers = program.command("sign-in-providers").description("let people sign in through OpenID Connect");
  providers
    .command("list", { isDefault: true })
    .description("list the providers (the default)")
    .action((_options, command) => listProviders(command.optsWithGlobals()));
  providers
    .command("set <name>")
    .description("add or change a provider; its client secret is read from stdin or a hidden prompt")
    .requiredOption("--issuer <url>", "its issuer")
    .requiredOption("--client-id <id>", "the client that you registered there")
    .option("--label <text>", "what its button says")
    .option("--allow-passwords", "invitations may also be accepted with a password")
    .option("--for-everyone", "people of every organization may use it (for the operator)")
    .action((name, _options, command) => setProvider(name, command.optsWithGlobals()));
  providers
    .command("delete <name>")
    .description("delete a provider that no member signs in through")
    .action((name, _options, command) => deleteProvider(name, command.optsWithGlobals()));
}
