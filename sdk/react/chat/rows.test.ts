import { expect, test } from "vitest";
import type { SessionItem, Turn } from "../../../core/sessions/state.ts";
import { rowsOf } from "./rows.ts";

const turn = (id: string, ordinal: number | null, status = "completed") =>
  ({ id, ordinal, status, messageId: `ask-${id}` }) as Turn;
const item = (id: string, turnId: string | null, type = "user_message", status = "completed") =>
  ({ id, turnId, type, status, text: "words" }) as SessionItem;
const keysOf = (turns: Turn[], items: SessionItem[], ...opened: string[]) =>
  rowsOf({ turns, items, requests: [] }, new Set(opened)).map(({ key }) => key);

test("turns show in the order in which they ran, after what a fork took, and without the queue", () => {
  const turns = [turn("a", 1), turn("b", 3), turn("c", 2), turn("d", null, "canceled"), turn("e", null, "queued")];
  const items = [item("old", null), ...turns.map(({ id }) => item(`ask-${id}`, id)), item("late", "a", "notice")];
  expect(keysOf(turns, items).join()).toBe("old,ask-a,late,ending a,ask-c,ending c,ask-b,ending b,ask-d,ending d");
});

test("steps fold into one row, except for one whose outcome is uncertain", () => {
  const items = [item("1", "a", "reasoning"), item("2", "a", "command"), item("3", "a", "command", "uncertain")];
  expect(keysOf([turn("a", 1)], items)).toEqual(["activity 1", "3", "ending a"]);
  expect(keysOf([turn("a", 1)], items, "activity 1")).toEqual(["activity 1", "1", "2", "3", "ending a"]);
});

test("an undone turn shows only its message until it is opened", () => {
  const [turns, items] = [[turn("a", 1, "rolled_back")], [item("ask-a", "a"), item("1", "a", "assistant_message")]];
  expect(keysOf(turns, items)).toEqual(["ask-a", "ending a"]);
  expect(keysOf(turns, items, "ending a")).toEqual(["ask-a", "1", "ending a"]);
});
