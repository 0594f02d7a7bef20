// What a client was told stays true.
import { APPROVER, SIGNALS } from "../scripts.ts";
import { type Checker, holdersOf, isGoing } from "./checker.ts";

/** A start makes at most one run, gives the same run every time, and its input is kept unless it was told otherwise. */
export const starts: Checker = (witness, check) => {
  const answers = new Map<string, string>();
  const inputs = new Map<string, string>();
  return (fact) => {
    if (fact.type === "leased" && fact.job.step === 0 && inputs.has(fact.job.runId)) {
      const { runId, input } = fact.job;
      check(input === inputs.get(runId), () => `${runId} ran with ${input}, not the last input that it took`);
    }
    if (fact.type !== "started") return;
    const { request, result } = fact;
    const [runId = ""] = result.runIds;
    const earlier = answers.get(request.input);
    answers.set(request.input, runId);
    if (earlier) return check(earlier === runId && !result.areNew, () => `${request.input} was taken twice`);
    if (!result.areNew)
      return check(holdersOf(witness, request)[0]?.id === runId, () => `${request.input} was dropped`);
    inputs.set(runId, request.input);
    const run = witness.live.get(runId);
    check(run?.input === request.input && run.epoch === 0, () => `${request.input} is in no run that has yet to start`);
  };
};

/** A run gets the signals of one name that it accepted in order, once each, and never waits while it has one. */
export const signals: Checker = (witness, check) => {
  const receipts = new Map<string, string>();
  const boxes = new Map<string, { accepted: string[]; delivered: string[] }>();
  const boxOf = (runId: string, signal?: string) => {
    const box = boxes.get(`${runId}/${signal}`) ?? { accepted: [], delivered: [] };
    boxes.set(`${runId}/${signal}`, box);
    return box;
  };
  /** Each flow's latest wait to be resumed, whose record comes next. */
  const resumed = new Map<string, string | undefined>();
  const touched = new Set<string>();
  return (fact) => {
    if (fact.type === "saved") touched.add(fact.run.id);
    if (fact.type === "signaled") {
      const { request, receipt } = fact;
      const earlier = receipts.get(request.value);
      receipts.set(request.value, JSON.stringify(receipt));
      if (earlier) return check(earlier === JSON.stringify(receipt), () => `${request.value} got two receipts`);
      if (receipt.runId) boxOf(receipt.runId, request.signal).accepted.push(request.value);
      const addressee = request.runId ? witness.live.get(request.runId) : holdersOf(witness, request)[0];
      if (receipt.status === "discarded") check(!isGoing(addressee), () => `${request.value} missed ${addressee?.id}`);
      else if (request.runId || receipt.status === "buffered")
        check(receipt.runId === (request.runId ?? addressee?.id), () => `${request.value} went to the wrong run`);
    }
    if (fact.type === "logged" && fact.entry.type === "wait") {
      const { wait, status, by } = fact.entry;
      const { accepted, delivered } = boxOf(fact.runId, wait.signal);
      if (status === "timed_out")
        check(accepted.length <= delivered.length, () => `${fact.runId} timed out while it had a signal`);
      if (status !== "resumed" || by) return;
      if (wait.name) resumed.set(fact.runId, wait.signal);
      else delivered.push(JSON.stringify(JSON.parse(witness.runs.get(fact.runId)?.value ?? "{}").value));
    }
    if (fact.type === "recorded" && resumed.has(fact.runId)) {
      boxOf(fact.runId, resumed.get(fact.runId)).delivered.push(JSON.stringify(JSON.parse(fact.value).value.value));
      resumed.delete(fact.runId);
    }
    if (fact.type !== "committed") return;
    for (const runId of touched) {
      for (const signal of SIGNALS) {
        const { accepted, delivered } = boxOf(runId, signal);
        const isInOrder = delivered.every((value, index) => value === accepted[index]);
        check(isInOrder, () => `${runId} accepted ${accepted} and got ${delivered}`);
        const isWaiting = witness.live.get(runId)?.waits?.some((wait) => wait.signal === signal);
        check(!isWaiting || accepted.length === delivered.length, () => `${runId} waits for a signal that it accepted`);
      }
    }
    touched.clear();
  };
};

export const approvals: Checker = (_, check) => (fact) => {
  if (fact.type !== "logged" || fact.entry.type !== "wait" || fact.entry.wait.kind !== "approval") return;
  const { status, by } = fact.entry;
  check(by === APPROVER || status === "opened" || status === "timed_out", () => `${by} answered for ${fact.runId}`);
};
