// The commands, with their arguments and their help.

import { Command, Option } from "commander";
import { ConflictPolicy } from "../core/manifest.ts";
import manifest from "../package.json" with { type: "json" };
import { addAccessCommands } from "./access-program.ts";
import { addAlertCommands } from "./alerts-program.ts";
import { wholeNumber } from "./arguments.ts";
import { deploy } from "./commands/deploy.ts";
import { dev } from "./commands/dev.ts";
import { graph } from "./commands/graph.ts";
import { init } from "./commands/init.ts";
import { logs } from "./commands/logs.ts";
import { listPolicies, policy } from "./commands/policy.ts";
import { createProject, projects } from "./commands/projects.ts";
import { run } from "./commands/run.ts";
import { schedules } from "./commands/schedules.ts";
import { start } from "./commands/start.ts";
import { sendWebhook, webhooks } from "./commands/webhooks.ts";
import { addConnectionCommands } from "./connections-program.ts";
import { addDeliveryCommands } from "./deliveries-program.ts";
import { addDocumentCommands } from "./documents-program.ts";
import { addDraftCommands } from "./drafts-program.ts";
import { addGitCommands } from "./git-program.ts";
import { addGitHubCommands } from "./github-program.ts";
import { addModelCommands } from "./models-program.ts";
import { DATA_FOLDER } from "./paths.ts";
import { addRemoteCommands } from "./remote-program.ts";
import { addRunCommands } from "./runs-program.ts";
import { addSecretCommands } from "./secrets-program.ts";
import { addSessionCommands } from "./sessions-program.ts";
import { addSignInCommands } from "./sign-in-program.ts";
import { addTriggerCommands } from "./triggers-program.ts";

const DEFAULT_PORT = 8787;

export const program = new Command("foldwork")
  .description("Deploy and run durable TypeScript workflows.")
  .version(manifest.version)
  .option("--project <id-or-name>", "the project (default: the folder's linked project, else the only one)")
  .option("--json", "print JSON")
  .configureHelp({ showGlobalOptions: true })
  .showHelpAfterError("Add --help to see the usage.")
  .addHelpText(
    "afterAll",
    "\nCommands talk to FOLDWORK_URL with FOLDWORK_TOKEN, else to where you logged in, else to the local server.",
  );

program
  .command("start")
  .description("run a server on this machine")
  .option("--port <number>", "the port, on loopback", wholeNumber(0, 65_535), DEFAULT_PORT)
  .option("--data <dir>", `the folder for all of its state (default: ${DATA_FOLDER})`)
  .option("--regions <a,b>", "the regions; the first is the default", (list) => list.split(",").map((id) => id.trim()))
  .option("--unconfined", "run workflows with all the access of your user")
  .option(
    "--inspect <port>",
    "open the Worker to a debugger, and so to every program on this machine",
    wholeNumber(1, 65_535),
  )
  .option("--worker <file>", "run your own Worker entry, which calls createFoldwork")
  .option("--rotate-key", "replace the master key with a generated one, or with FOLDWORK_MASTER_KEY")
  .action((_options, command) => start(command.optsWithGlobals()));

program
  .command("init")
  .description("create a project folder with the starter, or refresh the types for your editor")
  .argument("[dir]", "the folder", ".")
  .action((folder, _options, command) => init(folder, command.optsWithGlobals()));

program
  .command("deploy")
  .description("upload a project folder, build it and make it live")
  .argument("[dir]", "the project's folder, or one below it", ".")
  .option("--no-enable", "do not enable new or changed triggers")
  .option("--force", "replace files that someone else changed on the server")
  .action((folder, _options, command) => deploy(folder, command.optsWithGlobals()));

program
  .command("dev")
  .description("deploy a project folder on every save, and show its runs as they happen")
  .argument("[dir]", "the project's folder, or one below it", ".")
  .option("--no-enable", "do not enable new or changed triggers")
  .action((folder, _options, command) => dev(folder, command.optsWithGlobals()));

program
  .command("run")
  .description("start a run, wait for it and print its result")
  .argument("<workflow>", "the workflow's export name")
  .argument("[input]", "JSON, @FILE, or - for stdin")
  .option("--input <input>", "the same as the argument")
  .option("--detach", "print the run's id and do not wait")
  .addOption(
    new Option("--draft", "test the workflow as your draft has it").conflicts(["correlationKey", "onConflict"]),
  )
  .option("--idempotency-key <key>", "a repeat with this key gives the first run")
  .option("--correlation-key <key>", "unique among the workflow's live runs")
  .addOption(
    new Option("--on-conflict <policy>", "when a live run has that key (default: the workflow's, else ignore)").choices(
      ConflictPolicy.options,
    ),
  )
  .action((workflow, input, _options, command) => run(workflow, input, command.optsWithGlobals()));

addRunCommands(program);
addSessionCommands(program);
addGitCommands(program);
addDraftCommands(program);
addRemoteCommands(program);
addGitHubCommands(program);
addAccessCommands(program);
addDocumentCommands(program);
addSignInCommands(program);

program
  .command("logs")
  .description("print a run's attempts, traced calls and console output")
  .argument("[run]", "the run's id (default: the latest run)")
  .option("-f, --follow", "keep printing until the run ends")
  .action((runId, _options, command) => logs(runId, command.optsWithGlobals()));

program
  .command("graph")
  .description("print what a workflow does, as an outline")
  .argument("<workflow>", "the workflow's export name")
  .option("--run <id>", "as this run has it (default: as it is live)")
  .action((name, _options, command) => graph(name, command.optsWithGlobals()));

addTriggerCommands(program);
addSecretCommands(program);
addConnectionCommands(program);
addModelCommands(program);
addAlertCommands(program);

program
  .command("schedules")
  .description("list the enabled schedules, with their next time and what came of their last")
  .option("--times <number>", "how many next times to show", wholeNumber(1, 100))
  .option("--for-me", "those of your own enablements")
  .action((_options, command) => schedules(command.optsWithGlobals()));

program
  .command("policy")
  .description("show or replace the limits on an organization (for the operator)")
  .argument("[organization]", "the organization's id (default: list them all)")
  .argument("[policy]", "the whole new policy: JSON, @FILE, or - for stdin")
  .action((organizationId, source, _options, command) =>
    organizationId === undefined ? listPolicies(command.optsWithGlobals()) : policy(organizationId, source),
  );

const projectCommands = program.command("projects").description("list the projects, or create an empty one");
projectCommands
  .command("list", { isDefault: true })
  .description("list them, with their MCP URLs (the default)")
  .action((_options, command) => projects(command.optsWithGlobals()));
projectCommands
  .command("create <name>")
  .description("create an empty one, to import or push into")
  .option("--region <id>", "where it lives (default: the server's first region)")
  .action((name, _options, command) => createProject(name, command.optsWithGlobals()));

const webhookCommands = program
  .command("webhooks")
  .description("list webhooks, send tests, and see or replay deliveries");
webhookCommands
  .command("list", { isDefault: true })
  .description("list the project's webhooks, with their URLs (the default)")
  .action((_options, command) => webhooks(command.optsWithGlobals()));
addDeliveryCommands(webhookCommands);
webhookCommands
  .command("send")
  .description("sign a test delivery as the webhook's sender would, and deliver it")
  .argument("<name>", "the webhook's name")
  .argument("[body]", "text, @FILE, or - for stdin (default: a sample of the sender's)")
  .option("--event <name>", "the sender's name for the event, such as invoice.paid or pull_request.opened")
  .option("--id <id>", "the delivery id (default: a new one)")
  .option("-H, --header <line>", '"Name: value"; may be repeated', (line, lines: string[]) => [...lines, line], [])
  .action((name, body, _options, command) => sendWebhook(name, body, command.optsWithGlobals()));
