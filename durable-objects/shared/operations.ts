import type { OperationsEntrypoint } from "../../core/protocol/host-calls.ts";

export function operationsOf(state: DurableObjectState): OperationsEntrypoint {
  return (state.exports as { Operations: OperationsEntrypoint }).Operations;
}
