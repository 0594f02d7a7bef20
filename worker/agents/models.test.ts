import { expect, test } from "vitest";
import { chooseModel } from "./models.ts";

const [a, o] = [{ name: "a", api: "anthropic" } as const, { name: "o", api: "openai" } as const];

test("an agent with no model gets one of the first provider that its harness can speak to", () => {
  expect(chooseModel("codex", undefined, [a, o])).toEqual({ model: "o/gpt-5.5", api: "openai" });
  expect(chooseModel("claude-code", undefined, [o, a]).model).toBe("a/claude-sonnet-4-5");
  expect(chooseModel("opencode", undefined, [o, a]).model).toBe("o/gpt-5");
  expect(() => chooseModel("codex", undefined, [a])).toThrow("only the openai API, and no provider does");
});

test("a model that the harness cannot speak to is refused", () => {
  expect(() => chooseModel("codex", "a/any", [a, o])).toThrow("the provider of a/any speaks anthropic's");
  expect(chooseModel("copilot", "a/any", [a, o])).toEqual({ model: "a/any", api: "anthropic" });
});
