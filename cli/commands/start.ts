import { join, resolve } from "node:path";
import { messageOf } from "../../core/errors.ts";
import { createClient } from "../../sdk/client/index.ts";
import { STOP_SIGNALS } from "../launcher/children.js";
import { packageRoot } from "../launcher/root.js";
import { noteRunningServer } from "../local-servers.ts";
import { formatColumns, formatJson, indent, notice, print, show } from "../output.ts";
import { DATA_FOLDER, LOCAL_FILE } from "../paths.ts";
import type { SharedOptions } from "../projects.ts";
import { formatElapsed } from "../runs.ts";
import { readSignIn } from "../saved-sign-in.ts";
import type { Stack } from "../stack/stack.ts";
import { openStarter, type Starter } from "../starter.ts";

export interface StartOptions extends SharedOptions {
  port: number;
  data?: string;
  regions?: string[];
  unconfined?: boolean;
  rotateKey?: boolean;
  inspect?: number;
  worker?: string;
}

export async function start(options: StartOptions): Promise<void> {
  const stopping = new AbortController();
  const stopped = new Promise<undefined>((resolve) =>
    stopping.signal.addEventListener("abort", () => resolve(undefined)),
  );
  // Not `once`: a terminal and npm both pass a Ctrl-C on, and the second one must not cut the clean stop short.
  for (const signal of STOP_SIGNALS) process.on(signal, () => stopping.abort());
  try {
    await serve(options, stopping.signal, stopped);
  } catch (error) {
    // A Ctrl-C also reaches the children that are starting, and their end is then no failure.
    if (!stopping.signal.aborted) throw error;
  }
}

async function serve(options: StartOptions, stopping: AbortSignal, stopped: Promise<undefined>): Promise<void> {
  const report = options.json ? notice : print;
  const { startStack } = await import("../stack/stack.ts");
  if (stopping.aborted) return;
  const stack = await startStack({
    port: options.port,
    dataDir: dataDirOf(options),
    regions: options.regions,
    unconfined: options.unconfined ?? false,
    rotateKey: options.rotateKey,
    inspectorPort: options.inspect,
    workerEntry: options.worker && typedPath(options.worker),
    onProgress: report,
  });
  const ended = Promise.race([stopped, stack.failed.then((error) => Promise.reject(error))]);
  try {
    const client = createClient(stack);
    // The server is of use without the link.
    const linking = client.signInLinks.create({}).then(
      ({ url }) => url,
      () => undefined,
    );
    const opening = openStarter(client, stack.dataDir, report).catch((error: unknown) => {
      if (stopping.aborted) return;
      notice(`warning: The starter project is not ready; the next start tries again. ${messageOf(error)}`);
    });
    const starter = (await Promise.race([ended, opening])) ?? undefined;
    const signInUrl = await Promise.race([ended, linking]);
    if (stopping.aborted) return;
    await stack.announce();
    await noteRunningServer(stack.dataDir).catch((error: unknown) => {
      notice(`warning: In other folders, commands will need FOLDWORK_URL and FOLDWORK_TOKEN. ${messageOf(error)}`);
    });
    if (!stack.confined) notice(unconfinedWarning(options));
    const { url, dataDir, confined } = stack;
    show(options, { url, dataDir, confined, starter, signInUrl }, formatReady(stack, starter, signInUrl));
    noticeOtherSignIn(url);
    await ended;
  } finally {
    await stack.stop();
  }
}

function dataDirOf({ data }: StartOptions): string {
  return data === undefined ? resolve(DATA_FOLDER) : typedPath(data);
}

function typedPath(path: string): string {
  // npm runs a script in the package's root, wherever the user typed `npm start`.
  const { npm_lifecycle_event: script, INIT_CWD: typedIn = "." } = process.env;
  return resolve(script === "start" && process.cwd() === packageRoot ? typedIn : ".", path);
}

function unconfinedWarning({ unconfined }: StartOptions): string {
  const warning = "warning: Workflows are not confined: their code can read and change whatever your user can.";
  return unconfined
    ? warning
    : `${warning} Confining them needs a working bubblewrap, on Linux. Without it or --unconfined, this server serves only its owner.`;
}

function noticeOtherSignIn(url: string): void {
  try {
    const saved = readSignIn();
    if (saved && saved.url !== url)
      notice(
        `warning: You are logged in to ${saved.url}, so commands go there. For this server, set FOLDWORK_URL=${url}.`,
      );
  } catch (error) {
    notice(`warning: ${messageOf(error)}`);
  }
}

function formatReady({ url, dataDir }: Stack, starter: Starter | undefined, signInUrl: string | undefined): string {
  const { firstRun, webhookUrl, mcpUrl, curl } = starter ?? {};
  const places = [
    ...(webhookUrl ? [["Webhook URL", webhookUrl]] : []),
    ...(mcpUrl ? [["MCP URL", mcpUrl]] : []),
    ["Bearer token", `in ${join(dataDir, LOCAL_FILE)}`],
    signInUrl ? ["Sign in, once", signInUrl] : ["Sign in", `${url}/sign-in`],
  ];
  return [
    firstRun &&
      `Run ${firstRun.id} of ${firstRun.workflowName} ${firstRun.status} in ${formatElapsed(firstRun)}:\n` +
        indent(formatJson(firstRun.result)),
    `Foldwork is ready at ${url}\n${indent(formatColumns(places))}`,
    curl && `Start a run with a signed webhook:\n${curl}`,
  ]
    .filter(Boolean)
    .join("\n\n");
}
