import { readFileSync } from "node:fs";
import { beforeEach, expect, test } from "vitest";
import { packagePath } from "../../cli/launcher/root.js";
import { type GraphNode, StoredGraphs } from "../../core/graph/format.ts";
import { built, IMPORTS, workflow } from "../support/builder.ts";
import { SHOP } from "../support/shop-workflows.ts";

function examplesOf(page: string) {
  const blocks = readFileSync(packagePath(`docs/${page}.md`), "utf8").matchAll(/^```ts\n(.*?)^```/gms);
  return Array.from(blocks, ([, code = ""]) => code).filter((code) => /^export const \w+ = defineWorkflow/m.test(code));
}

const repeated = (count: number, line: (index: number) => string) =>
  Array.from({ length: count }, (_, index) => line(index)).join("\n");
const STEP = 'async function work(..._: any[]): Promise<any> { "use step"; }\n';

const FILES = {
  ...SHOP,
  ".work/workflows/stars.ts": String(examplesOf("workflows")[0]),
  ".work/workflows/waits.ts": examplesOf("waits-and-flows").join(""),
  ".work/workflows/batch.ts": `${examplesOf("batches")[0]}declare const crm: any, storage: any, mail: any;`,
  ".work/workflows/encoded.ts": [
    `\ufeff${IMPORTS} const note = "größe 😀😀😀😀😀😀😀😀 日本語"; ${workflow("firstLine", ["() => größe()", "({ sleep }) => sleep('1h')"])}`,
    "/** @displayname Größe prüfen 😀 */",
    "async function größe() {",
    '  "use step";',
    "}",
    workflow("lastLine", ['async ({ input }) => { /* 😀 */ if (input.stadt === "Köln") await größe(); }']),
  ].join("\r\n"),
  ".work/workflows/sums.ts": `${IMPORTS}${STEP}${workflow("sums", ["async ({ input }) => { if ((input.price + input.tax) * input.count > (input.limit ?? 0)) await work(); }"])}`,
  ".work/lib/index.ts": 'export * from "./payments.ts"; export { default as Crm } from "./crm.ts";',
  ".work/lib/crm.ts": `export default class Crm {
    async sync(now: any) { await this.find(); await now.connections.crm.updateContact({}); }
    async find() { "use step"; }
  }`,
  ".work/workflows/made.ts": `${IMPORTS}${STEP}
    import * as lib from "../lib/index.ts";
    const logged = (run: any) => async (context: any) => { console.log("in"); return run(context); };
    const waitThen = (define: any, time: string, act: any) => define({ run: async (c: any) => { await act(); return c.sleep(time); } });
    const shared = { run: logged(({ host }: any) => host["catamorphic.runs"].list({})) };
    export const made = defineWorkflow(({ defineBoundary }) => ({ steps: [
      /** @displayname Bill */
      waitThen(defineBoundary, "1d", lib.charge),
      waitThen(defineBoundary, "2d", lib.sendEmail),
      ...[async () => work(1), (c: any) => new lib.Crm().sync(c.now)].map((run) => defineBoundary({ run })),
      defineBoundary({ ...shared }),
      defineBoundary({ run: work.bind(null) }),
    ] as any }));
    const named = (time: string) => defineWorkflow(({ defineBoundary }) => ({ steps: [defineBoundary({ run: ({ sleep }) => sleep(time) })] }));
    export const short = named("1s"), long = named("9d");
    ${workflow("parent", ["({ callWorkflow }) => callWorkflow(long, { input: null })"])}`,
  ".work/workflows/control.ts": `${IMPORTS}${STEP}
    async function walk(folder: any): Promise<void> { await work(); for (const inner of folder.folders) await walk(inner); }
    const total = (items: any[]) => { if (!items) return 0; return items.length; };
    ${workflow("recursive", ["({ input }) => walk(input)"])}
    ${workflow("shadowed", ["async ({ input }) => { const work = input.work; work(); for (const one of input) total(one); }"])}
    ${workflow("control", [
      `async ({ input, now }) => {
        switch (input.plan) { case "free": case "trial": return null; case "team": await work(); break; }
        if (!input.isActive) await work(); else if (input.seats >= 10 && input.owner == null) throw new Error("No owner");
        input.cached ?? (await now.documents.read({ path: "a" }));
        await Promise.race(input.urls.map((url: string) => fetch(url)));
        await work().catch(() => {});
        try { while (input.more) { if (await work()) break; } } finally { await now.host.runs.cancel({}); }
      }`,
    ])}`,
  ".work/workflows/large.ts": `${IMPORTS}${STEP}
    ${repeated(40, (index) => `function twice${index}(): void { twice${index + 1}(); twice${index + 1}(); }`)}
    function twice40() {}
    ${workflow("large", [
      "() => twice0()",
      `async () => { ${repeated(1001, () => "await work();")} }`,
      `async ({ input }) => { ${repeated(30, () => "if (input)")} await work(); }`,
      "() => work()",
    ])}`,
};

let graphs: Record<string, GraphNode[]>;
let manifest: object;
let building: ReturnType<typeof built> | undefined;
// A build's folders belong to a test, so it cannot be made before all.
beforeEach(async () => {
  building ??= built(FILES);
  const result = await building;
  const { workflows } = StoredGraphs.parse(JSON.parse(String(result.graphs)));
  graphs = Object.fromEntries(workflows.map(({ name, nodes }) => [name, nodes]));
  manifest = result.manifest;
});

const outline = (...names: string[]) =>
  `\n${names
    .flatMap((name) => graphs[name] ?? [])
    .map(({ depth, kind, label, detail, isUndrawn }) =>
      `${"  ".repeat(depth)}${kind} ${label}${detail ? ` (${detail})` : ""}${isUndrawn ? " UNDRAWN" : ""}`.trimEnd(),
    )
    .join("\n")}\n`;
const find = (name: string, label: string) => graphs[name]?.find((node) => node.label === label);

test("the manual's examples", () => {
  expect(
    outline("countStars", "collectPayment", "approveRefund", "refundOrder", "chaseInvoices", "newsletter"),
  ).toMatchInlineSnapshot(`
    "
    trigger Tool call
    boundary Step 1
      call Fetch a repository
    boundary Step 2
    boundary Step 1
      pause Wait for “paid” (For up to 14d)
    boundary Step 2
      branch Reason is “resumed”?
        path Yes
          return Finish this step (With “…: … paid”)
        path No
          return Finish this step (With “…: overdue”)
    boundary Step 1
      approval Refund … cents?
    boundary Step 2
    boundary Step 1
      child Approve refund
    boundary Step 2
      branch Result?
        path Yes
          return Finish this step (With state)
        path No
          return Finish this step (With nothing)
    flow Step 1
      loop Repeat while round is at most 3
        flowStep Remind …
        pause Wait for “reply” (For up to 3d)
        branch Reply reason is “timed_out” or reply not agreed?
          path Yes
            jump Go to the next round
          path No
        parallel For each invoice id in invoice ids (At the same time)
          child Collect payment
        return Finish this step
    batch Step 1
      source Read the items
        outside Crm list
      process For each item
        branch No item email?
          path Yes
            throw Skip this item (No address)
          path No
      sink Write the outcomes
        outside Storage put
      sink Sum up
    "
  `);
  expect(find("chaseInvoices", "Remind …")).toMatchObject({ loggedAs: ["remind ", ""], settings: { Attempts: "3" } });
  expect(find("refundOrder", "Approve refund")?.workflowName).toBe("approveRefund");
});

test("a shop's order, with each node's place, and none of it in the manifest", () => {
  expect(outline("fulfil")).toMatchInlineSnapshot(`
    "
    trigger Tool call
    boundary Take payment
      branch Items is empty?
        path Yes
          throw Fail (“The order is empty.”)
        path No
      loop For each item in items
        call Reserve stock
      parallel At the same time
        path
          call Charge the card
        path
          call Send an email
    flow Review and ship
      branch Total is over 500?
        path Yes
          approval Ship this large order?
        path No
      try Try
        child Ship an order
      catch If that fails
        flowStep Tell the warehouse
    batch Ask for reviews
      source Read the items
      process For each item
        branch Item is “gift”?
          path Yes
            throw Skip this item (A gift)
          path No
        call Send an email
    onFailure If the run fails or is canceled
      call Send an email
    "
  `);
  expect(graphs.fulfil?.filter(({ place }) => !place)).toEqual([]);
  expect(find("fulfil", "Charge the card")).toMatchObject({
    description: "Takes the order's total from the customer's card.",
    place: { file: ".work/lib/payments.ts", line: 8, endLine: 12 },
  });
  expect(find("fulfil", "Take payment")).toMatchObject({
    settings: { Attempts: "3", "Time limit": "30s" },
    place: { line: 24, endLine: 33 },
  });
  expect(JSON.stringify(manifest)).not.toContain("Charge the card");
});

test("CRLF, a byte-order mark and text outside ASCII move nothing", () => {
  expect(outline("firstLine", "lastLine")).toMatchInlineSnapshot(`
    "
    boundary Step 1
      call Größe prüfen 😀
    boundary Step 2
      sleep Wait 1h
    boundary Step 1
      branch Stadt is “Köln”?
        path Yes
          call Größe prüfen 😀
        path No
    "
  `);
  expect(graphs.lastLine?.map(({ place }) => `${place?.line}-${place?.endLine}`)).toEqual([
    "6-6",
    "6-6",
    "6-6",
    "3-5",
    "6-6",
  ]);
});

test("steps and workflows from factories, spreads, wrappers and classes", () => {
  expect(outline("made", "short", "long", "parent")).toMatchInlineSnapshot(`
    "
    boundary Bill
      call Charge the card
      sleep Wait 1d
    boundary Step 2
      call Send an email
      sleep Wait 2d
    boundary Step 3
      call Work
    boundary Step 4
      helper Sync
        call Find
        connection Crm: update contact
    boundary Step 5
      host Runs: list
    boundary Step 6 UNDRAWN
    boundary Step 1
      sleep Wait 1s
    boundary Step 1
      sleep Wait 9d
    boundary Step 1
      child Long
    "
  `);
});

test("branches, loops and recursion, and nothing for code that only computes", () => {
  expect(outline("control", "recursive", "shadowed")).toMatchInlineSnapshot(`
    "
    boundary Step 1
      branch Plan?
        path “free” or “trial”
          return Finish this step (With nothing)
        path “team”
          call Work
        path Otherwise
      branch Which applies first?
        path Is not active
          call Work
        path Seats is at least 10 and owner is missing
          throw Fail (“No owner”)
        path Otherwise
      branch Cached is there?
        path Yes
        path No
          document Read a document
      parallel For each url in urls (Whichever ends first)
        outside Web request
      try Try
        call Work
      catch If that fails (Go on)
      try Try
        loop Repeat while more
          call Work
          branch Work?
            path Yes
              jump Leave the loop
            path No
      finally In any case
        host Runs: cancel
    boundary Step 1
      helper Walk
        call Work
        loop For each inner in folder folders
          recursion Walk, again
    boundary Step 1
    "
  `);
});

test("a step that takes too long, or is too large or too deep, says so and spoils no other", () => {
  expect(outline("large")).toMatchInlineSnapshot(`
    "
    boundary Step 1 UNDRAWN
    boundary Step 2 UNDRAWN
    boundary Step 3 UNDRAWN
    boundary Step 4
      call Work
    "
  `);
});

test("a condition keeps the brackets that its meaning needs", () => {
  expect(outline("sums")).toContain("branch (price + tax) * count is over (limit or else 0)?");
});
