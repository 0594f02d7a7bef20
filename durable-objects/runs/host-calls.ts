// A step's calls of operations. The daemon repeats a call whose reply it lacks, and an operation may have effects, so
// each is made once: a repeat gets the first one's reply, or after a reset is marked as a repeat.
import { LEASE_GRACE_MS } from "../../core/engine/reports.ts";
import type { Run } from "../../core/engine/run.ts";
import { messageOf } from "../../core/errors.ts";
import type { Call, CallReply } from "../../core/protocol/calls.ts";
import type { OperationsEntrypoint } from "../../core/protocol/host-calls.ts";
import { type LeaseId, leaseKey } from "../../core/protocol/link.ts";

type CallId = LeaseId & { callId: number };

const keyOf = (id: CallId): string => `${leaseKey(id)}-${id.callId}`;

export class HostCalls {
  readonly #projectId: string;
  readonly #operations: () => OperationsEntrypoint;
  /** Noted in a commit, and not yet begun. */
  readonly #fresh = new WeakSet<CallId>();
  readonly #underWay = new Map<string, Promise<CallReply>>();

  constructor(projectId: string, operations: () => OperationsEntrypoint) {
    this.#projectId = projectId;
    this.#operations = operations;
  }

  /** `run` is as it stood before the call was noted. */
  note(id: CallId, run: Run | undefined): void {
    if (run?.lease && id.callId > run.lease.lastCallId) this.#fresh.add(id);
  }

  reply(id: CallId, call: Call & { type: "host" }, run: Run): Promise<CallReply> {
    const key = keyOf(id);
    const reply =
      this.#underWay.get(key) ??
      this.#make(call, run, !this.#fresh.delete(id)).finally(() => this.#underWay.delete(key));
    this.#underWay.set(key, reply);
    return reply;
  }

  async #make({ operation, input }: Call & { type: "host" }, run: Run, isRepeat: boolean): Promise<CallReply> {
    const { id, caller, deploymentId, workflowName, enabledAs, toolName, lease } = run;
    try {
      const value = await this.#operations().call({
        projectId: this.#projectId,
        run: { id, caller, deploymentId, workflowName, enabledAs, toolName },
        deadlineAtMs: (lease?.expiresAtMs ?? 0) - LEASE_GRACE_MS,
        operation,
        input,
        isRepeat,
      });
      return { value };
    } catch (error) {
      console.error(`A call of ${id} was cut off: ${messageOf(error)}`);
      return {
        value: { refusal: { code: "unavailable", message: "The call was cut off, and may have taken effect." } },
      };
    }
  }
}
