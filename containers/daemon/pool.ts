// The processes of one deployment. Attempts share one process while all goes well. When it crashes or stalls, those
// that were in flight run again apart from each other, and only one that fails in a process of its own is charged.
import { existsSync } from "node:fs";
import { rm } from "node:fs/promises";
import { join } from "node:path";
import { BUNDLE_ENTRY_PATH } from "../../core/bundle.ts";
import { Secrets } from "../../core/executor/secrets.ts";
import type { SecretsCommand } from "../../core/protocol/link.ts";
import { workspacePath } from "../workspace.ts";
import { type Death, outcomeOfDeath } from "./death.ts";
import { ExecutorProcess } from "./executor-process.ts";
import type { Task } from "./task.ts";

/** More suspects than this share these processes, and a group that fails is split again. */
const SPLIT_MAX_PROCESSES = 16;

/** Past this, groups of suspects wait their turn. */
const PROCESSES_MAX_COUNT = 32;

/** Well within the grace that a lease has beyond its timeout. */
const RENEW_MS = 20_000;

/** A task that is passed on this often counts as lost, which hands the decision back to the shard. */
const TASK_MAX_TRIES = 100;

export class Pool {
  readonly root: string;
  hasBundle = false;
  secrets: SecretsCommand | undefined;
  /** All that it was promised, begun or not. */
  readonly tasks = new Set<Task>();
  /** A process that dies may have written a value that was since replaced. */
  readonly #everHeld = new Secrets();
  readonly #processes = new Set<ExecutorProcess>();
  #shared: ExecutorProcess | undefined;
  #waitingGroups: Task[][] = [];
  readonly #renewal = setInterval(() => {
    for (const task of this.#waitingGroups.flat()) task.renew();
  }, RENEW_MS);

  constructor(name: string) {
    this.root = workspacePath("deployments", name);
  }

  setSecrets(command: SecretsCommand): void {
    if (this.secrets && this.secrets.projectVersion >= command.projectVersion) return;
    // A process cannot get its priority back, so a new weight takes a new process.
    if (this.#shared && this.secrets?.queueWeight !== command.queueWeight) this.#shared.isRetired = true;
    this.secrets = command;
    this.#everHeld.replace(command.secrets);
    for (const executor of this.#processes) executor.send({ type: "secrets", secrets: command.secrets });
  }

  run(task: Task): void {
    // Another run of a workflow that is blocking a process would only block the next.
    if (this.#isBlocking(task.job.workflowName)) {
      this.#waitingGroups.push([task]);
      this.#startWaitingGroups();
      return;
    }
    if (!this.#shared || this.#shared.isRetired) this.#shared = this.#spawn();
    this.#hand(task, this.#shared);
  }

  cancel(task: Task): void {
    this.tasks.delete(task);
    for (const executor of this.#processes) executor.cancel(task);
  }

  async close(): Promise<void> {
    clearInterval(this.#renewal);
    for (const executor of this.#processes) executor.isRetired = true;
    await rm(this.root, { recursive: true, force: true });
  }

  #isBlocking(workflowName: string): boolean {
    for (const { stalledOn } of this.#processes) if (stalledOn === workflowName) return true;
    return false;
  }

  #hand(task: Task, executor: ExecutorProcess): void {
    if (task.tries++ > 0) task.renew();
    if (task.tries <= TASK_MAX_TRIES) executor.start(task);
    else task.end({ type: "lost", reason: "its processes kept ending before it could run" });
  }

  #spawn(): ExecutorProcess {
    const executor: ExecutorProcess = new ExecutorProcess(this.root, this.secrets?.queueWeight ?? 1, {
      onUnbegun: (tasks) => {
        for (const task of tasks) this.run(task);
      },
      onGone: (begun, death, wasAlone) => {
        this.#processes.delete(executor);
        // A step may have deleted the project's files. The next job then asks for the bundle again.
        this.hasBundle &&= existsSync(join(this.root, BUNDLE_ENTRY_PATH));
        if (!this.hasBundle)
          for (const task of begun) task.end({ type: "lost", reason: "a step deleted the project's files" });
        else if (wasAlone) this.#charge(begun, death);
        else this.#split(begun, death);
        this.#startWaitingGroups();
      },
    });
    executor.send({ type: "secrets", secrets: this.secrets?.secrets ?? [] });
    this.#processes.add(executor);
    return executor;
  }

  #charge(tasks: Task[], death: Death): void {
    for (const task of tasks) task.end(outcomeOfDeath(death, task.job, (text) => this.#everHeld.mask(text)));
  }

  #split(suspects: Task[], { cause }: Death): void {
    const text = `This attempt's process ${cause === "stalled" ? "stalled" : "ended"}, so the attempt starts again in a new one.`;
    for (const task of suspects) task.trace({ type: "log", atMs: Date.now(), level: "warn", text });
    this.#waitingGroups.push(...Map.groupBy(suspects, (_, index) => index % SPLIT_MAX_PROCESSES).values());
  }

  #startWaitingGroups(): void {
    while (this.#waitingGroups.length > 0 && this.#processes.size < PROCESSES_MAX_COUNT) {
      const group = this.#waitingGroups.shift()?.filter((task) => this.tasks.has(task)) ?? [];
      if (group.length === 0) continue;
      const executor = this.#spawn();
      for (const task of group) this.#hand(task, executor);
      executor.isRetired = true;
    }
  }
}
