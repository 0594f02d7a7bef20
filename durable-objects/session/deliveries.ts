// A program's message. It counts once for its id, even if a retry words it differently.
import { refuse } from "../../core/errors.ts";
import { sha256Hex } from "../../core/ids.ts";
import type { Watcher } from "../../core/protocol/turns.ts";
import type { CommandOf, SessionCommand } from "../../core/sessions/commands.ts";
import { advance } from "../../core/sessions/engine/advance.ts";
import { takesText } from "../../core/sessions/outcome.ts";
import type { Sender } from "../../core/sessions/state.ts";
import type { Log } from "./log.ts";
import type { Receipts } from "./receipts.ts";
import type { Watches } from "./watches.ts";

export interface Delivery {
  id: string;
  sender: Sender;
  command: CommandOf<"send" | "respond">;
  /** An archived session is taken back first. */
  reopens: boolean;
  watcher?: Watcher;
}

export const turnOfDelivery = (receipts: Receipts, id: string): string | undefined =>
  receipts.find<string>(["", "delivery", id], null);

/** Gives the turn. Call it inside a commit, which a refusal undoes. */
export function takeDelivery(log: Log, receipts: Receipts, watches: Watches, delivery: Delivery): string {
  const { id, sender, command, reopens, watcher } = delivery;
  const obey = (command: SessionCommand): string => {
    const next = advance(log, log, { type: "command", command, sender }, Date.now());
    log.add(next);
    return String(next.turnId);
  };
  let turnId = turnOfDelivery(receipts, id);
  if (!turnId) {
    const request = command.type === "respond" && log.state.requests.find((one) => one.id === command.requestId);
    if (request && !takesText(request))
      refuse("forbidden", "A message answers only a plain question. A person must respond to this request.");
    if (reopens && log.state.isArchived) obey({ type: "archive", isArchived: false });
    turnId = obey(command);
    receipts.add(["", "delivery", id], null, turnId);
  }
  // Another run may repeat the delivery, and is then told of the same turn.
  const watchId = sha256Hex(JSON.stringify([id, watcher]));
  if (watcher && !receipts.find(["", "watch", watchId], null)) {
    watches.add(watchId, { ...watcher, turnId });
    receipts.add(["", "watch", watchId], null, true);
  }
  return turnId;
}
