import type { SessionCommand } from "../../core/sessions/commands.ts";
import { advance, create, type Input } from "../../core/sessions/engine/advance.ts";
import { briefingOf, laterCommands } from "../../core/sessions/engine/briefing.ts";
import type { Past, Standing } from "../../core/sessions/engine/change.ts";
import { takenBy } from "../../core/sessions/engine/raised.ts";
import type { SessionInfo } from "../../core/sessions/state.ts";

export const SENDER = { kind: "member", id: "mem_1" } as const;

export const SESSION: SessionInfo = {
  id: "ses_1",
  title: "",
  agent: "a",
  model: null,
  effort: null,
  branch: "work/ses_1",
  baseSha: null,
  workspace: { reach: "shared", originId: "ses_1" },
  isArchived: false,
  forkedFrom: null,
  source: { kind: "api" },
  parentId: null,
  rootId: "ses_1",
  ancestors: [],
  isReadOnly: false,
  createdBy: SENDER,
  createdAt: "2027-01-01T00:00:00.000Z",
};

export const savepoint = (name: string) => ({ sha: name.repeat(40), conversation: name });

/** Short enough that its state is all of its past. */
export function newEngineSession(info = SESSION) {
  let nowMs = 0;
  const past: Past = {
    turn: (id) => standing.state.turns.find((turn) => turn.id === id),
    item: (id) => standing.state.items.find((item) => item.id === id),
    turnsBegunFrom: (from) => standing.state.turns.filter(({ ordinal }) => (ordinal ?? 0) >= from),
    itemsBackwards: () => standing.state.items.toReversed(),
  };
  let standing: Standing = create(info, { position: { sha: null, conversation: null }, items: [] }, past);
  const take = (input: Input) => {
    standing = advance(standing, past, input, nowMs);
  };
  const attemptId = () => String(standing.work.active?.attempt?.id);
  const report = (input: object) => take({ attemptId: attemptId(), ...input } as Input);
  const command = (command: SessionCommand, id: string = SENDER.id) =>
    take({ type: "command", command, sender: { ...SENDER, id } });
  return {
    past,
    standing: () => standing,
    take,
    report,
    command,
    attemptId,
    state: () => standing.state,
    statuses: () => standing.state.turns.map(({ status }) => status),
    told: () => [...laterCommands(standing, past)].map(([, told]) => told()),
    send: (text: string, dispatch?: "steer" | "interrupt") => command({ type: "send", text, dispatch }),
    end: (status = "completed", name = "a") =>
      report({ type: "ended", status, savepoint: savepoint(name), changedFiles: [] }),
    begin(slug = "a") {
      report({ type: "prepared", agent: { slug, kind: "builtin" } });
      const briefing = briefingOf(standing, past);
      report({ type: "dispatched", runnerId: "r" });
      report({ type: "started" });
      return briefing;
    },
    /** Gives the response that this wait has taken, if any. */
    raise(takerId: string, digest = "this call") {
      const ask = { kind: "approval", text: "Publish it." };
      report({ type: "raised", raise: { ask, call: { tool: "publish", needs: [] }, callDigest: "", digest, takerId } });
      return takenBy(standing, takerId)?.response;
    },
    wait(ms: number) {
      nowMs += ms;
      report({ type: "tick" });
    },
  };
}

export type EngineSession = ReturnType<typeof newEngineSession>;
