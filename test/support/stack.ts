// The stack as a user starts it, and projects on it through the public API.
import { dirname, join } from "node:path";
import { cachePath } from "../../cli/launcher/conda.js";
import { STACK_PARTS } from "../../cli/launcher/stamps.js";
import type { InputOf, Operations } from "../../core/operations/index.ts";
import { type Client, createClient, paginate } from "../../sdk/client/index.ts";
import { ensureBuilt } from "./built.ts";
import { descendantsOf, survivorsOf } from "./process-tree.ts";
import { newUser, serverAt } from "./user.ts";

const RUN_WAIT_MS = 60_000;

export interface Server {
  url: string;
  token: string;
}

export async function startStack(env: Record<string, string> = {}, flags: string[] = []) {
  ensureBuilt(STACK_PARTS);
  const user = newUser();
  const dataDir = join(user.home, "data");
  async function start(port: string) {
    const started = user.begin(["start", "--port", port, "--data", dataDir, ...flags], {
      env: { XDG_CACHE_HOME: dirname(cachePath("")), ...env },
    });
    await started.printed("Foldwork is ready");
    return started;
  }
  let current = await start("0");
  const { url, token } = serverAt(dataDir);

  return {
    url,
    token,
    dataDir,
    pid: () => current.pid,
    stderr: () => current.output.stderr,
    processes: (command: string) => descendantsOf(current.pid).filter((child) => child.command.includes(command)),
    /** Every process at once, with no chance to clean up. */
    async kill() {
      const children = descendantsOf(current.pid);
      killAll([{ pid: current.pid }, ...children]);
      await current.ended;
      while (survivorsOf(children).length > 0) await new Promise((resolve) => setTimeout(resolve, 10));
    },
    async restart() {
      await current.stop("SIGTERM");
      current = await start(new URL(url).port);
    },
    stop: user.leave,
  };
}
export type TestStack = Awaited<ReturnType<typeof startStack>>;

export function killAll(processes: { pid: number }[]) {
  for (const { pid } of processes) {
    try {
      process.kill(pid, "SIGKILL");
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== "ESRCH") throw error;
    }
  }
}

export const IMPORTS = `import { type BoundaryContext, defineSecrets, defineWorkflow, FatalError, trigger, type WebhookInput } from "foldwork/workflow";
const delay = (ms: number) => new Promise((resolve) => setTimeout(resolve, ms));
`;

/** The source of a workflow of one step. `body` sees `input`, `attempt`, `runId`, `signal` and `context`. */
export function oneStep(name: string, body: string, { input = "any", options = "", triggers = "" } = {}) {
  return `export const ${name} = defineWorkflow(({ defineBoundary }) => ({
  triggers: [${triggers}],
  steps: [defineBoundary({ ${options && `${options},`} run: async (context: BoundaryContext<${input}>) => {
    const { input, attempt, runId, signal } = context;
    ${body}
  } })],
}));
`;
}

type Options<Operation> = Partial<InputOf<Operation>>;

/** With two shards, so that every test also crosses them. */
export async function newProject(server: Server, options: Options<Operations["projects"]["create"]> = {}) {
  const client: Client = createClient(server);
  const { id: projectId, mcpUrl } = await client.projects.create({ name: "test", shards: 2, ...options });
  const commit = async (files: InputOf<Operations["commits"]["create"]>["files"]) =>
    (await client.commits.create({ projectId, message: "Change the project", files })).sha;
  const start = (workflowName: string, input?: unknown, more: Options<Operations["runs"]["start"]> = {}) =>
    client.runs.start({ projectId, workflowName, input, ...more });
  return {
    projectId,
    mcpUrl,
    client,
    commit,
    start,
    run: (workflowName: string, input?: unknown) => start(workflowName, input, { waitMs: RUN_WAIT_MS }),
    get: (runId: string) => client.runs.get({ projectId, runId }),
    ended: (runId: string) => client.runs.get({ projectId, runId, waitMs: RUN_WAIT_MS }),
    list: (filter: Options<Operations["runs"]["list"]> = {}) =>
      Array.fromAsync(paginate(client.runs.list, { projectId, ...filter })),
    logs: (runId: string) => Array.fromAsync(paginate(client.runs.logs, { projectId, runId, limit: 200 })),
    setSecret: (name: string, value: string) => client.secrets.set({ projectId, name, value }),
    /** Commits `source` as the project's one workflow file, and deploys it. */
    async deploy(source: string, { enable = true, files = {} } = {}) {
      await commit({ ".work/workflows/main.ts": IMPORTS + source, ...files });
      return client.deployments.create({ projectId, enable });
    },
    async webhookUrl(name: string) {
      const webhook = (await client.webhooks.list({ projectId })).items.find((item) => item.name === name);
      if (!webhook) throw new Error(`The project has no webhook ${name}.`);
      return webhook.url;
    },
  };
}
export type TestProject = Awaited<ReturnType<typeof newProject>>;

export async function post(url: string, body: RequestInit["body"], headers: Record<string, string> = {}) {
  const response = await fetch(url, { method: "POST", body, headers, duplex: "half" });
  // biome-ignore lint/suspicious/noExplicitAny: Tests assert its shape.
  return { status: response.status, body: (await response.json()) as any };
}
