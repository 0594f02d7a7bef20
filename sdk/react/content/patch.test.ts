import { structuredPatch } from "diff";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { sideBySide } from "./patch.ts";

const lines = fc.array(fc.constantFrom("a", "b", "", "-c", "+d", "@@ -1 +1 @@"), { maxLength: 30 });

test("each side shows its file's lines in order, under their own numbers", () => {
  const property = fc.property(lines, lines, (before, after) => {
    const [one, other] = [before, after].map((all) => all.map((line) => `${line}\n`).join(""));
    const { hunks } = structuredPatch("", "", one, other, "", "", { context: 1 });
    const patch = hunks.map(
      (hunk) => `@@ -${hunk.oldStart},${hunk.oldLines} +${hunk.newStart},${hunk.newLines} @@\n${hunk.lines.join("\n")}`,
    );
    const { rows, texts, added, removed } = sideBySide(patch.join("\n"));
    expect(added - removed).toBe(after.length - before.length);
    for (const [side, file] of [
      ["before", before],
      ["after", after],
    ] as const) {
      const shown = rows.flatMap((row) => row[side] ?? []);
      expect(shown.map(({ index }) => texts[side][index])).toEqual(texts[side]);
      expect(shown.map(({ number }) => file[number - 1])).toEqual(texts[side]);
    }
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});
