import { expect, onTestFinished, test } from "vitest";
import { instructionsOf } from "./instructions.ts";
import { installSeeds } from "./seeds.ts";

const skill = (description: string) => `---\ndescription: ${description}\n---\nSteps.`;

test("an operator's seeds replace ours, and a project's skill replaces a seeded one", () => {
  onTestFinished(() => installSeeds({}));
  installSeeds({ standingPrompt: "Be brief.", skills: { billing: skill("Seeded."), tone: skill("Our tone.") } });
  const text = instructionsOf({ commitSha: null, persona: "Hi.\n", skills: [["billing", skill("Own.")]] }, true);
  expect(text).toMatch(/^Be brief\.\n\nHi\.\n\n# Skills/);
  expect(text.split("\n").filter((line) => line.startsWith("- "))).toEqual([
    "- .work/skills/billing/SKILL.md: Own.",
    "- .git/skills/tone/SKILL.md: Our tone.",
  ]);
  expect(() => installSeeds({ skills: { "../up": "" } })).toThrow("needs a name");
});
