import { useEffect, useEffectEvent, useState } from "react";
import { STREAM_MAX_MS } from "../../core/limits.ts";
import { hasCode, retryDelayMs } from "./connection.ts";
import { useFoldwork } from "./context.ts";
import { type Input, type OperationName, type Output, useCall, useRefresh } from "./operations.ts";

export type StreamName = {
  [Name in OperationName]: Output<Name> extends AsyncIterable<{ type: string }> ? Name : never;
}[OperationName];
export type EventOf<Name> = Output<Name> extends AsyncIterable<infer Event> ? Event : never;

export interface StreamHandlers<Name> {
  onEvent(event: EventOf<Name>): void;
  /** Each time that it opens. A stream with no cursor has missed what came before, so load that now. */
  onOpen?(): void;
  /** Where to go on from, added to the input at each opening. */
  cursor?(): Partial<Input<Name>>;
}

/** The server ends a stream sooner, so one that lasts this long has died unnoticed. */
const SILENT_LOSS_MS = STREAM_MAX_MS + 10_000;

/** Follows a stream, and opens it again whenever it ends or breaks. Gives the refusal that stopped it, until the window has the focus again. */
export function useStream<Name extends StreamName>(
  name: Name,
  input: Input<Name> | null,
  handlers: StreamHandlers<Name>,
): Error | undefined {
  const call = useCall();
  const refresh = useRefresh();
  const { connection } = useFoldwork();
  const [refusal, setRefusal] = useState<Error>();
  const latest = useEffectEvent(() => handlers);
  const inputText = JSON.stringify(input);

  useEffect(() => {
    if (inputText === "null") return undefined;
    const left = new AbortController();
    let opening = new AbortController();
    // A socket does not notice that its network has gone.
    const reopen = (): void => opening.abort();
    for (const type of ["online", "offline"]) addEventListener(type, reopen, { signal: left.signal });

    /** False once there is no more to come. */
    async function follow(signal: AbortSignal): Promise<boolean> {
      const events = await call(name, { ...JSON.parse(inputText), ...latest().cursor?.() }, { signal });
      connection.report(left, false);
      setRefusal(undefined);
      latest().onOpen?.();
      for await (const event of events as AsyncIterable<{ type: string; reason?: string }>) {
        latest().onEvent(event as EventOf<Name>);
        if (event.type === "end" && event.reason === "run_ended") return false;
      }
      return true;
    }

    async function keepFollowing(): Promise<void> {
      for (let quickEnds = 0; !left.signal.aborted; ) {
        opening = new AbortController();
        const signal = AbortSignal.any([left.signal, opening.signal, AbortSignal.timeout(SILENT_LOSS_MS)]);
        const openedAtMs = Date.now();
        try {
          if (!(await follow(signal))) return;
        } catch (error) {
          if (left.signal.aborted) return;
          if (hasCode(error, "unavailable", "internal", "over_limit")) connection.report(left, true);
          else if (!signal.aborted) {
            connection.report(left, false);
            setRefusal(error as Error);
            // A page that does not show the refusal would look live. Its queries meet the same one, and show it.
            void refresh();
            await new Promise((resolve) => addEventListener("focus", resolve, { once: true, signal: left.signal }));
          }
        }
        if (Date.now() - openedAtMs > 5000) quickEnds = 0;
        else await new Promise((resolve) => setTimeout(resolve, retryDelayMs(quickEnds++)));
      }
    }

    setRefusal(undefined);
    void keepFollowing();
    return () => {
      left.abort();
      connection.report(left, false);
    };
  }, [call, refresh, connection, name, inputText]);
  return refusal;
}
