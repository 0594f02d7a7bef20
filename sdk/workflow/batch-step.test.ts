import { afterEach, expect, test, vi } from "vitest";
import { BUNDLE_HOST, RETRY_AFTER_MS, SKIPPED_ITEM } from "../../core/bundle.ts";
import {
  type BatchStepOptions,
  batchFailed,
  batchSkipped,
  batchSucceeded,
  defineBatchStep,
  rateLimited,
} from "./index.ts";

const batch = { maxItems: 10, maxWaitMs: 5 };
const callAlone = (run: BatchStepOptions["run"]) => defineBatchStep({ batch, run })(20);

afterEach(() => vi.unstubAllGlobals());

test("outside a run, a call is a batch of one", async () => {
  const result = await callAlone(({ items }) =>
    items.map(({ key, value }) => batchSucceeded({ key, result: value + 1 })),
  );
  expect(result).toBe(21);
});

test("outside a run, any other outcome rejects", async () => {
  const error = { message: "Sold out.", code: "stock" };
  await expect(callAlone(({ items }) => items.map(({ key }) => batchFailed({ key, error })))).rejects.toMatchObject(
    error,
  );
  const skipped = await callAlone(({ items }) => items.map(({ key }) => batchSkipped({ key, reason: "old" }))).catch(
    (thrown) => thrown,
  );
  expect(skipped[SKIPPED_ITEM]).toEqual({ reason: "old" });
  const limited = await callAlone(() => rateLimited({ retryAfterMs: 2 })).catch((thrown) => thrown);
  expect(limited[RETRY_AFTER_MS]).toBe(2);
  await expect(callAlone(() => [])).rejects.toThrow("exactly one outcome for each key");
});

test("inside a run, a call goes to the executor", async () => {
  const options = { batch, run: () => [] };
  vi.stubGlobal(BUNDLE_HOST, { callBatchStep: async (given: unknown, value: unknown) => [given === options, value] });
  expect(await defineBatchStep(options)("a")).toEqual([true, "a"]);
});
