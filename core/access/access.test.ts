import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { ALL_ACCESS, accessOf, accessOfRun, excessOf, hasName, lackFor, mayUseDocument, NO_ACCESS } from "./access.ts";
import { Grants, parseRoleFile, Role } from "./role.ts";
import { verdictOf } from "./tool-policy.ts";

const roleOf = (rules: object) => Role.parse({ version: 1, name: "Test", ...rules });
const held = (rules: object, grants = {}) => accessOf([roleOf(rules)], grants);
const customer = {
  documents: [{ path: "store/customers/{customer}/**", access: "write" }],
  connections: ["crm/{customer}"],
};

describe("a role", () => {
  test.each([
    ["program:publish", ["program:publish", "program:read"]],
    ["runs:write", ["runs:read", "runs:write"]],
    ["runs:read", ["runs:read"]],
    ["program:*", ["program:publish", "program:read", "program:write"]],
  ])("with %s holds %j", (pattern, permissions) => {
    expect([...held({ permissions: [pattern] }).permissions].sort()).toEqual(permissions);
  });

  test("expands its parameters as a cross product, and one with no grant gives nothing", () => {
    const rules = { workflows: ["{a}_{b}_{a}", "plain", "{constructor}"] };
    expect(held(rules, { a: ["1", "2"], b: ["x", "{a}"] }).workflows).toEqual(
      new Set(["1_x_1", "1_{a}_1", "2_x_2", "2_{a}_2", "plain"]),
    );
    expect(held(rules, { a: ["1"] }).workflows).toEqual(new Set(["plain"]));
  });

  test("gives nothing where its grants multiply past the limit", () => {
    const many = Array.from({ length: 100 }, (_, index) => `v${index}`);
    expect(held({ workflows: ["{a}{b}{c}{d}{e}"] }, { a: many, b: many, c: many, d: many, e: many })).toEqual(
      NO_ACCESS,
    );
  });

  test("reaches only its own customer, whatever the grant and the path hold", () => {
    const text = fc
      .array(fc.constantFrom("acme", "a", "*", "**", ".", "..", "/", "%2f", "{customer}", "$&", "-", "\\", "é"), {
        maxLength: 3,
      })
      .map((parts) => parts.join(""));
    fc.assert(
      fc.property(text, text, (grant, other) => {
        fc.pre(Grants.safeParse({ customer: [grant] }).success);
        const access = held({ ...customer, workflows: ["{customer}"] }, { customer: [grant] });
        expect(mayUseDocument(access, `store/customers/${grant}/notes`, "write")).toBe(true);
        expect(mayUseDocument(access, `store/customers/${other}/notes`, "read")).toBe(other.split("/")[0] === grant);
        expect(hasName(access.workflows, other)).toBe(other === grant);
      }),
      { seed: 1, numRuns: 2000 },
    );
  });

  test("never writes a file of git, and program:read reads no store", () => {
    expect(mayUseDocument(ALL_ACCESS, "README.md", "write")).toBe(false);
    const reader = held({ permissions: ["program:read"] });
    expect(["README.md", "store/a"].map((path) => mayUseDocument(reader, path, "read"))).toEqual([true, false]);
  });

  test.each([
    ["a.json", "{", "not valid JSON"],
    ["a.json", '{"version": 2, "name": "A"}', "role.version"],
    ["a.json", '{"version": 1, "name": "A", "permisions": []}', "permisions"],
    ["a.json", '{"version": 1, "name": "A", "permissions": ["run:read"]}', '"run:read" is no permission'],
    ["a.json", '{"version": 1, "name": "A", "documents": ["store/*/notes"]}', 'a folder and "/**"'],
    ["a.json", '{"version": 1, "name": "A", "documents": ["store/../**"]}', 'a folder and "/**"'],
    ["a.json", '{"version": 1, "name": "A", "toolPolicies": {"crm/{customer}": {}}}', "must be an alias"],
    ["my role.json", '{"version": 1, "name": "A"}', "SLUG.json"],
    ["owner.json", '{"version": 1, "name": "A"}', "owners"],
  ])("in %s as %s is invalid", (name, text, problem) => {
    expect(parseRoleFile(name, Buffer.from(text))).toEqual({
      slug: expect.any(String),
      problem: expect.stringContaining(problem),
    });
  });

  test("is read as Windows saves it", () => {
    expect(parseRoleFile("a.json", Buffer.from('\ufeff{\r\n"version": 1, "name": "A"}\r\n')).role).toEqual({
      version: 1,
      name: "A",
    });
  });
});

test("a run holds what is both declared and held", () => {
  const grants = { customer: ["acme"] };
  const caller = held({ ...customer, permissions: ["runs:read", "program:read"] }, grants);
  const access = accessOfRun(
    { documents: ["store/**", "docs/**"], connections: ["crm", "mail"], permissions: ["runs:write"] },
    caller,
    grants,
  );
  expect(access).toMatchObject({
    permissions: new Set(["runs:read"]),
    connections: new Set(["crm/acme"]),
    store: [{ path: "store/customers/acme/", isTree: true, canWrite: false }],
    program: [{ path: "docs/", isTree: true, canWrite: false }],
  });
  expect(accessOfRun({}, ALL_ACCESS, {})).toEqual(NO_ACCESS);
});

test.each([
  [{ permissions: ["runs:write"] }, { permissions: ["runs:read"] }, "the permission runs:write"],
  [{ workflows: "*" }, { workflows: ["a"] }, "all workflows"],
  [{ documents: ["store/acme-corp/**"] }, { documents: ["store/acme/**"] }, "reading store/acme-corp/**"],
  [{ documents: ["store/a/**"] }, { documents: ["store/a"] }, "reading store/a/**"],
  [{ documents: [{ path: "store/a", access: "write" }] }, { documents: ["**"] }, "writing store/a"],
  [
    { connections: ["crm"] },
    { connections: "*", toolPolicies: { crm: { tools: { drop: "ask" } } } },
    "more of the tools of crm",
  ],
  [
    { connections: ["crm"], toolPolicies: { crm: { default: "deny" } } },
    { connections: "*", toolPolicies: { crm: { default: "ask" } } },
    undefined,
  ],
  [{ documents: ["docs/a", "store/b/**"] }, { permissions: ["program:read"], documents: ["store/**"] }, undefined],
])("%j exceeds %j by %s", (wanted, own, excess) => {
  expect(excessOf(held(wanted), held(own))).toBe(excess);
});

test("a role file is measured by all the grants that it could be held with", () => {
  expect(
    excessOf(accessOf([roleOf({ documents: customer.documents })], undefined), held(customer, { customer: ["acme"] })),
  ).toBe("writing store/customers/**");
});

test("a member needs an own connection for each declared alias", () => {
  const grants = { customer: ["acme"] };
  const member = held({ ...customer, workflows: ["sync"] }, grants);
  expect(
    lackFor("sync", { connections: ["crm"], documents: ["store/customers/{customer}/**"] }, member, grants),
  ).toBeUndefined();
  expect(lackFor("sync", { connections: ["mail"] }, member, grants)).toContain("mail");
  expect(lackFor("other", {}, member, grants)).toContain("other");
});

test("of tool policies the strictest wins", () => {
  const policies = [
    { default: "allow", tools: { drop: "deny" } },
    { default: "ask", tools: { list: "allow", drop: "allow" } },
  ] as const;
  expect(["list", "drop", "toString"].map((tool) => verdictOf([...policies], tool))).toEqual(["allow", "deny", "ask"]);
});
