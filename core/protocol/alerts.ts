// What the objects hand to the Worker's `Operations` entrypoint: an alert to send, and runs that have failed.
import type { Caller } from "../caller.ts";
import type { AlertView } from "../operations/alerts.ts";
import type { RunView } from "../operations/runs.ts";
import type { Enabler } from "../routing.ts";

export type Alert = Omit<AlertView, "projectId" | "projectName" | "title" | "url" | "answerUrl" | "command">;

export type Destination =
  | { type: "email"; address: string }
  | { type: "slack"; url: string }
  | { type: "webhook"; url: string; secret: string };

export interface Reader extends Enabler {
  isToken?: boolean;
}

/** Whose access bounds what a channel is told. */
export interface Readers {
  setBy: Reader;
  /** The member whose address it is. */
  recipient?: Reader;
  /** One of them was found to lack access, and nothing has been delivered since. */
  areInDoubt?: boolean;
}

export interface AlertDelivery extends Readers {
  alert: Alert;
  destination: Destination;
}

export interface RunFailure
  extends Pick<
    RunView,
    | "id"
    | "workflowName"
    | "commitSha"
    | "source"
    | "correlationKey"
    | "step"
    | "attempt"
    | "error"
    | "createdAt"
    | "endedAt"
  > {
  caller: Pick<Caller, "kind" | "id" | "externalUserId">;
  retryCount: number;
  /** Absent where it is large. */
  inputJson?: string;
}
