import { EditorState } from "@codemirror/state";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { afterChanges, putTogether, takeApart } from "./line-ends.ts";

const piece = fc.array(fc.constantFrom("a", "é", "\n", "\r\n", "\rb"), { maxLength: 8 }).map((all) => all.join(""));
const lengthOf = (text: string) => EditorState.create({ doc: text }).doc.length;

test("two replacements change nothing around them, whatever ends the lines", () => {
  const pieces = fc.tuple(piece, piece, piece, piece, piece);
  const property = fc.property(fc.constantFrom("", "\uFEFF"), pieces, (mark, all) => {
    const { body, lineEnds } = takeApart(mark + all.join(""));
    const before = EditorState.create({ doc: body });
    const at = (count: number) => lengthOf(all.slice(0, count).join(""));
    const { changes, newDoc } = before.update({
      changes: [
        { from: at(1), to: at(2), insert: "x\ny" },
        { from: at(3), to: at(4), insert: "z" },
      ],
    });
    expect(putTogether(newDoc, afterChanges(lineEnds, before.doc, changes))).toBe(
      `${mark}${all[0]}x${lineEnds.usual}y${all[2]}z${all[4]}`,
    );
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
});
