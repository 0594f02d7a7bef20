import * as fc from "fast-check";
import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { refuse } from "../../core/errors.ts";
import { Edit, isUnsaved } from "./edit.ts";

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

const STEPS = ["type", "save", "catch up", "lose request", "lose reply", "other file", "same file"] as const;

test("typed text ends in the draft, and another tab's is replaced only by choice", async () => {
  let conflicts = 0;
  const property = fc.asyncProperty(
    fc.array(fc.constantFrom(...STEPS), { maxLength: 40, size: "max" }),
    async (steps) => {
      const draft = { head: 0, text: "start" };
      const seen = new Set(["start"]);
      const read = async () => ({ head: String(draft.head), text: draft.text });
      let [fault, typed, hasRival] = ["", "", false];
      const edit = new Edit(
        { base: await read(), text: "start" },
        {
          read,
          async save(text, expectedHead) {
            if (fault === "lose request") refuse("unavailable", fault);
            if (expectedHead !== String(draft.head)) refuse("ref_moved", "moved");
            if (!seen.has(draft.text)) refuse("forbidden", `${draft.text} would be lost`);
            Object.assign(draft, { head: draft.head + 1, text });
            return fault ? refuse("unavailable", fault) : String(draft.head);
          },
          onChange: () => void seen.add(edit.state.text),
        },
      );
      for (const [index, step] of [...steps, "type", "save"].entries()) {
        fault = step.startsWith("lose") ? step : "";
        if (step === "type") {
          typed = `typed ${index}`;
          edit.type(typed);
        } else if (step === "catch up") await edit.catchUp();
        else if (step === "other file") draft.head++;
        else if (step === "same file") {
          Object.assign(draft, { head: draft.head + 1, text: `rival ${index}` });
          hasRival = true;
        } else await edit.save();
        expect(edit.state.error?.message ?? "").not.toContain("would be lost");
      }
      while (edit.state.rival) {
        conflicts++;
        expect(hasRival).toBe(true);
        seen.add(String(edit.state.rival.text));
        await edit.keepMine();
      }
      expect([draft.text, isUnsaved(edit.state)]).toEqual([typed, false]);
    },
  );
  await fc.assert(property, { seed: 1, numRuns: 500 });
  expect(conflicts).toBeGreaterThan(0);
});
