import { expect, test } from "vitest";
import { verdictOf } from "../access/tool-policy.ts";
import { AgentDefinition } from "./definition.ts";
import { narrowedBy } from "./narrowing.ts";

const agent = (more: object) => AgentDefinition.parse({ version: 1, name: "A", kind: "builtin", ...more });

test.each([
  [["*"], ["crm", "mail/acme"], ["crm", "mail/acme"]],
  [["crm", "chat"], ["crm/acme", "mail"], ["crm/acme"]],
  [["crm/{customer}"], ["crm/acme"], []],
  [["crm"], undefined, []],
])("the connections %j and %j have %j in common", (some, others, common) => {
  const [one, other] = [agent({ connections: some }), agent({ connections: others })];
  expect(narrowedBy(one, other).connections).toEqual(common);
  expect(narrowedBy(other, one).connections).toEqual(common);
});

test("the strictest sandboxing, the strictest verdict and the common models stay", () => {
  const own = agent({
    sandboxing: "publish",
    toolPolicies: { crm: { tools: { drop: "deny", find: "allow" } } },
    delegation: { agents: ["b"], models: ["p/large", "p/small"] },
  });
  const above = agent({
    toolPolicies: { crm: { default: "ask", tools: { drop: "allow", list: "allow" } }, mail: { default: "deny" } },
    delegation: { agents: ["a"], models: ["p/small"] },
  });
  const { sandboxing, toolPolicies = {}, delegation } = narrowedBy(own, above);
  const verdicts = (alias: string) =>
    ["drop", "find", "list", "other"].map((tool) => verdictOf([toolPolicies[alias] ?? []].flat(), tool));
  expect(sandboxing).toBe("propose");
  expect(verdicts("crm")).toEqual(["deny", "ask", "allow", "ask"]);
  expect(verdicts("mail")).toEqual(["deny", "deny", "deny", "deny"]);
  expect(delegation).toEqual({ agents: ["b"], models: ["p/small"] });
});
