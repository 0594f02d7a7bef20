import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { packagePath } from "../../cli/launcher/root.js";
import { built, IMPORTS, MAIN, problemAt, problemsOf, workflow } from "../support/builder.ts";

/** On the first line, with the imports that every test has. */
const MORE_IMPORTS =
  "import { type ApprovalResult, type BatchSink, type BatchSource, batchFailed, batchSkipped, batchSucceeded, " +
  "defineBatchStep, type FailureContext, type FlowContext, type PauseResult, rateLimited, type Resumed, " +
  'skipBatchItem, type Workflow } from "foldwork/workflow";';

/** `same<A>()(value)` compiles only if the value's type is A, and not `any`. */
const SAME =
  "declare function same<A>(): <B>(value: B, ...wrong: 0 extends 1 & B ? [1] : [A, B] extends [B, A] ? [] : [1]) => B;";

const PRELUDE = MORE_IMPORTS + SAME;

const takes = (type: string) => `({ input }: BoundaryContext<${type}>) => input`;

function steps(name: string, ...sources: string[]) {
  return `export const ${name} = defineWorkflow(({ defineBoundary, defineBatch, defineFlow }) => ({ steps: [${sources}] }));`;
}

const NUMBERS =
  "const numbers: BatchSource<{ count: number }, number, number, null> = { initialize: () => ({ snapshot: null }), " +
  'readPage: ({ config, cursor = 0 }) => ({ items: [{ key: "a", value: cursor }], done: config.count > 0 }) };';
const SOURCE = "source: ({ input }: { input: number }) => ({ source: numbers, config: { count: input } })";

const NEXT_INPUTS: [returned: string, next: string][] = [
  ["pause<number>()", '{ reason: "resumed"; value: number }'],
  ['pause<number, string>({ signal: "go", state: "a" })', '{ reason: "resumed"; value: number; state: string }'],
  ['pause<number>({ timeout: "1h" })', '{ reason: "resumed"; value: number } | { reason: "timed_out" }'],
  ['pause<1, { at: Date }>({ timeout: "1h", state: { at: new Date() } })', "PauseResult<1, { at: string }>"],
  ["pause({ state: { n: input } })", "Resumed<any, { n: number }>"],
  ['sleep("1s")', "Record<string, never>"],
  ['sleep("1s", { state: [input, input] })', "{ state: [number, number] }"],
  ['approval({ title: "Ship?" })', "{ approved: boolean; by?: string; at: string }"],
  ['approval({ title: "Ship?", approvers: ["role:lead"], state: input })', "ApprovalResult<number>"],
  ["callWorkflow(child, { input })", "{ text: string }"],
  ["callWorkflow(child, { input, state: true })", "{ result: { text: string }; state: true }"],
  ["callWorkflow(needsNothing, {})", "null"],
  ['input ? sleep("1s", { state: input }) : { done: true }', "{ state: number } | { done: true }"],
  ['input ? pause<1>() : input > 1 ? callWorkflow(child, { input }) : "a"', 'Resumed<1> | { text: string } | "a"'],
  ["input ? rateLimited({ retryAfterMs: 5 }) : { n: input }", "{ n: number }"],
  ["input ? rateLimited({ retryAfterMs: 5 }) : pause<1>()", "Resumed<1>"],
];

test("what a boundary returns decides the next input", async () => {
  const cases = NEXT_INPUTS.flatMap(([returned, next], index) =>
    ["", "async "].map((async) => {
      const name = `${async.trim()}case${index}`;
      const run = `${async}({ input, pause, sleep, approval, callWorkflow }: BoundaryContext<number>) => ${returned}`;
      return `${workflow(name, [run])} () => same<${next}>()(${name}["~types"].output); ${workflow(`${name}b`, [run, takes(next)])}`;
    }),
  );
  const { workflows } = await built(`${PRELUDE}
    ${workflow("child", ["({ input }: { input: number }) => ({ text: String(input) })"])}
    ${workflow("needsNothing", ["() => {}"])}
    ${cases.join("\n")}
    ${workflow("untyped", ['({ pause }) => pause({ timeout: "1s" })', '({ input, sleep }) => sleep("1s", { state: input.a })', "({ input }) => input.state.b", takes("1")])}
    ${workflow("halfTyped", ["({ pause }) => pause<number>({ state: { a: 1 } })", takes("{ value: number; state: { a: number } }")])}
    ${workflow("limited", ["() => rateLimited({ retryAfterMs: 1 })", takes("1"), "() => { throw rateLimited({ retryAfterMs: 1 }); }", takes("2")])}
    ${workflow("again", ["({ input, callWorkflow }: BoundaryContext<number>) => input > 0 ? callWorkflow(again, { input: input - 1 }) : 0"]).replace("again", "again: Workflow<number, number>")}
    ${steps("explicit", "defineBoundary<number, { n: number }>({ run: async ({ input }) => input ? rateLimited({ retryAfterMs: 1 }) : { n: 1 } })")}`);
  expect(workflows.case0?.outputSchema).toMatchObject({ required: ["reason", "value"] });
  expect(workflows.again?.inputSchema).toEqual({ type: "number" });
});

test("a journey, a batch and a flow are typed, and their settings reach the manifest", async () => {
  const { workflows } = await built(`${PRELUDE} ${NUMBERS}
    export const remind = defineWorkflow(({ defineBoundary }) => ({
      concurrency: { key: "loan.id", onConflict: "queue", limit: 5 },
      debounce: { key: ["loan.id", "branch"], period: "2s", maxWait: "1m" },
      onFailure: async ({ input, status, error, runId, caller, signal }) => console.log(input.loan, error.message),
      steps: [
        defineBoundary({
          rateLimits: [{ globalKey: "post", partitionKey: ({ input, caller }) => same<string>()(input.branch) + caller.id, capacity: 9, refillRatePerSecond: 3 }],
          run: async ({ input, pause }: BoundaryContext<{ loan: { id: string }; branch: string }>) =>
            pause<{ renewed: boolean }, { id: string }>({ signal: "returned", timeout: "14d", state: input.loan }),
        }),
        defineBoundary({
          rateLimits: [{ globalKey: "sms", partitionKey: "desk", capacity: 2, refillRatePerSecond: 0.5, cost: 2 }],
          run: async ({ input }) => input.state.id,
        }),
      ],
    }));
    const double = defineBatchStep<number, number>({
      batch: { maxItems: 10, maxWaitMs: 5, rateLimits: [{ globalKey: "sums", capacity: 10, refillRatePerSecond: 1, costPerItem: 1 }] },
      partitionBy: (value) => String(value % 2),
      run: async ({ items }) => items.map(({ key, value }) =>
        value > 1 ? batchSucceeded({ key, result: 2 * value }) : value ? batchFailed({ key, error: { message: "one" } }) : batchSkipped({ key })),
    });
    class Total implements BatchSink<number, number, string> {
      itself: unknown = this;
      writeBatch: BatchSink<number, number>["writeBatch"] = ({ records }) => ({ acknowledgedKeys: records.map(({ key }) => key) });
      finalize() { return "done"; }
    }
    export const stocktake = defineWorkflow(({ defineBoundary, defineBatch }) => ({
      onFailure: ({ input }: FailureContext<string>) => input.length,
      steps: [
        defineBoundary<string, number>({ retry: { maxAttempts: 2 }, run: async ({ input }) => input.length }),
        defineBatch({
          ${SOURCE},
          process: async ({ item, context }) => same<number>()(item) > context.attempt ? double(item) : skipBatchItem({ reason: "low" }),
          sink: new Total(), retry: { maxAttempts: 9 }, timeout: "1s", concurrency: 10_000, failurePolicy: { mode: "continue", maxFailures: 0 },
        }),
        defineBoundary({ run: ${takes("{ summary: { failed: number }; artifact: string }")} }),
      ],
    }));
    ${steps("sinkless", `defineBatch({ ${SOURCE}, process: ({ item }: { item: number }) => item ? rateLimited({ retryAfterMs: 1 }) : undefined })`)}
    ${steps(
      "inline",
      `defineBatch({
        source: ({ input }) => ({ config: input, source: { initialize: ({ config }) => ({ snapshot: config.a }), readPage: ({ cursor }) => ({ items: [{ key: "a", value: "a" }], nextCursor: cursor, done: true }) } }),
        process: async ({ item }) => item ? item.length : rateLimited({ retryAfterMs: 1 }),
        sink: {
          writeBatch: async ({ records, state }) => ({ acknowledgedKeys: records.map(({ key, outcome }) => outcome.status === "succeeded" ? String(same<number>()(outcome.result)) : key), state }),
          finalize: async ({ summary }) => summary.total,
        },
      })`,
    )}
    ${steps(
      "flow",
      `defineFlow({ run: async ({ input, step, sleep, waitFor, approval, call }: FlowContext<number>) => {
        same<{ at: string }>()(await step("a", ({ attempt }) => attempt > input ? rateLimited({ retryAfterMs: 1 }) : { at: new Date() }, { retry: { maxAttempts: 2 } }));
        same<null>()(await step("b", async () => {}));
        await sleep("c", "1s");
        same<Resumed<string>>()(await waitFor<string>("d", { signal: "go" }));
        same<PauseResult<string>>()(await waitFor<string>("e", { signal: "go", timeout: "1s" }));
        same<boolean>()((await approval("f", { title: "Go on?" })).approved);
        return (await call("g", stocktake, { input: "all" })).artifact;
      } })`,
    )}`);
  expect(workflows.remind).toMatchObject({
    concurrency: { key: ["loan.id"], onConflict: "queue", limit: 5 },
    debounce: { key: ["loan.id", "branch"], periodMs: 2000, maxWaitMs: 60_000 },
    hasOnFailure: true,
    inputSchema: { required: ["loan", "branch"] },
  });
  const whole = { retry: { maxAttempts: 1 }, timeoutMs: 300_000 };
  expect(workflows.stocktake).toMatchObject({
    inputSchema: { type: "string" },
    steps: [{ kind: "boundary" }, { kind: "batch", ...whole }, { kind: "boundary" }],
  });
  expect(workflows.sinkless?.outputSchema).toMatchObject({ required: ["summary"] });
  expect(workflows.inline?.outputSchema).toMatchObject({ properties: { artifact: { type: "number" } } });
  expect(workflows.flow).toMatchObject({ outputSchema: { type: "string" }, steps: [{ kind: "flow", ...whole }] });
  expect(workflows.flow).not.toHaveProperty("hasOnFailure");
});

test("a wait, a batch or a flow that breaks the chain is reported", async () => {
  const problems = await problemsOf(`${PRELUDE} ${NUMBERS} ${workflow("child", [takes("number")])}
    ${workflow("a", ['({ pause }) => pause<number>({ timeout: "1s" })', takes("{ value: number }")])}
    ${workflow("b", ['({ sleep }) => sleep("1s")', takes("{ state: number }")])}
    ${workflow("c", ['({ input, sleep }) => input ? sleep("1s", { state: 1 }) : 1', takes("{ state: number }")])}
    ${workflow("d", ["({ pause }) => pause({ state: new Set([1]) })"])}
    ${workflow("e", ['({ callWorkflow }) => callWorkflow(child, { input: "one" })'])}
    ${steps("f", `defineBatch({ ${SOURCE}, process: () => 1 })`, `defineFlow({ run: ({ input }: FlowContext<{ artifact: 1 }>) => 1 })`)}
    ${steps("g", `defineBatch({ ${SOURCE}, process: ({ item }: { item: string }) => 1 })`)}
    ${steps("h", `defineBatch({ ${SOURCE}, process: () => "a", sink: { writeBatch() {}, finalize() {} } as unknown as BatchSink<number> })`)}
    ${workflow("i", ['({ sleep }) => ({ later: sleep("1s") })'])}
    ${workflow("j", ['({ sleep }) => [sleep("1s"), sleep("2s")]'])}`);
  expect(problems).toEqual([
    problemAt(2, /^Step 2 cannot take the result.*PauseResult/),
    problemAt(3, /^Step 2 cannot take the result/),
    problemAt(4, /^Step 2 cannot take the result/),
    problemAt(5, /^Step 1 returns a value that JSON cannot hold/),
    problemAt(6, "'string' is not assignable to type 'number'"),
    problemAt(7, /^Step 2 cannot take the result/),
    problemAt(8, /'(number|string)' is not assignable to type '(number|string)'/),
    problemAt(9, "'string' is not assignable to type 'number'"),
    problemAt(10, /^Step 1 returns a value that JSON cannot hold.*Wait</),
    problemAt(11, /^Step 1 returns a value that JSON cannot hold.*Wait</),
  ]);
});

test("bad settings are refused at deploy", async () => {
  const batch = (name: string, options: string) =>
    steps(name, `defineBatch({ source() {}, process() {}, ${options} })`);
  const limit = 'globalKey: "a", capacity: 5, refillRatePerSecond: 1';
  const cases: [source: string, message: string][] = [
    [batch("a", "concurrency: 10_001"), "Step 1 of a: concurrency must be a whole number from 1 to 10,000."],
    [batch("b", 'failurePolicy: { mode: "stop" }'), 'failurePolicy.mode must be one of "continue", "fail_fast".'],
    [batch("c", 'retry: { backoff: { initial: "1 week" } }'), "retry.backoff.initial must be a duration"],
    [batch("d", "sink: { writeBatch() {} }"), "sink.finalize must be a function."],
    [batch("e", "sink: { writeBatch() {}, finalize() {}, concurrency: 0 }"), "sink.concurrency must be a whole"],
    [steps("f", "defineFlow({ run() {}, retry: {} })"), "there is no option retry"],
    [steps("g", 'defineFlow({ run: "soon" })'), "run must be a function."],
    [workflow("h", [`() => 1, rateLimits: [{ ${limit}, cost: 6 }]`]), "a cost of 6 is above the capacity of 5"],
    [workflow("i", [`() => 1, rateLimits: [{ ${limit}, partitionKey: 1 }]`]), "partitionKey must be a function, or"],
    [workflow("j", [`() => 1, rateLimits: [{ ${limit}, capacity: NaN }]`]), "capacity must be a number above 0."],
    [workflow("k", ["() => 1"], "concurrency: { key: (input) => input.id }"), "concurrency.key must be a dot path"],
    [workflow("l", ["() => 1"], "concurrency: { limit: 0 }"), "concurrency.limit must be a whole number"],
    [workflow("m", ["() => 1"], "concurrency: 5"), "concurrency must be an object"],
    [workflow("n", ["() => 1"], "debounce: { period: 500 }"), "debounce.period must be a duration"],
    [workflow("o", ["() => 1"], "onFailure: true"), "onFailure must be a function."],
    ["defineBatchStep({ batch: { maxItems: 0, maxWaitMs: 0 }, run() {} });", "defineBatchStep: batch.maxItems must"],
    [
      `defineBatchStep({ batch: { maxItems: 1, maxWaitMs: 0, rateLimits: [{ ${limit}, costPerItem: 6 }] }, run() {} });`,
      "a cost of 6 is above the capacity of 5",
    ],
  ];
  const source = [`// @ts-nocheck\n${IMPORTS}${PRELUDE}`, ...cases.map(([line]) => line)].join("\n");
  expect(await problemsOf({ [MAIN]: source })).toEqual(cases.map(([, text], index) => problemAt(index + 3, text)));
});

test("the examples of the guide to waits and flows are built", async () => {
  const guide = readFileSync(packagePath("docs/waits-and-flows.md"), "utf8");
  const examples = Array.from(guide.matchAll(/```ts\n(.*?)```/gs), ([, example]) => example).join("\n");
  const { manifest } = await built({ [MAIN]: examples });
  expect(manifest.workflows).toHaveLength(examples.split("= defineWorkflow(").length - 1);
  expect(manifest.workflows.length).toBeGreaterThan(3);
});
