// A step's call of an operation, as its shard hands it to the Worker's `Operations` entrypoint.

import type { Caller } from "../caller.ts";
import type { Answer } from "../errors.ts";
import type { PushOutcome, PushRound } from "../inbox.ts";
import type { SendingRun } from "../sessions/state.ts";
import type { Activation, ActivationResult } from "./activations.ts";
import type { AlertDelivery, RunFailure } from "./alerts.ts";
import type { RefMoves, Waiting } from "./ref-moves.ts";
import type { BranchMove, PreparedTurn, TurnRequest, TurnSignal } from "./turns.ts";

export interface HostCall {
  projectId: string;
  /** From the stored run, never from the sandbox. */
  run: SendingRun & { caller: Caller };
  /** When the attempt's time is up. */
  deadlineAtMs: number;
  /** As `group.action`. */
  operation: string;
  /** JSON, as is the answer. */
  input: string;
  /** It was made before, and its answer was lost. */
  isRepeat: boolean;
}

export interface OperationsEntrypoint {
  call(call: HostCall): Promise<Answer<string>>;
  /** Gives what still waits of each. Nothing starts for `blocked`, which wait for earlier moves. */
  refsMoved(projectId: string, moves: RefMoves[], blocked: Waiting): Promise<Waiting[]>;
  runsFailed(projectId: string, failures: RunFailure[]): Promise<void>;
  sendAlert(projectId: string, delivery: AlertDelivery): Promise<Answer<void>>;
  sendPushes(projectId: string, round: PushRound): Promise<PushOutcome>;
  schedulesAreDue(projectId: string, due: Activation[]): Promise<ActivationResult[]>;
  prepareTurn(projectId: string, request: TurnRequest): Promise<Answer<PreparedTurn>>;
  moveBranch(projectId: string, move: BranchMove): Promise<Answer<void>>;
  signalRun(projectId: string, signal: TurnSignal): Promise<Answer<void>>;
  syncIsDue(projectId: string, linker: Caller): Promise<Answer<void>>;
}
