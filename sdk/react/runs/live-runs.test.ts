import * as fc from "fast-check";
import { expect, test } from "vitest";
import type { RunSummary } from "../../../core/operations/operating.ts";
import type { RunFilter, RunStatus } from "../../../core/operations/runs.ts";
import { KEPT_MAX_RUNS, LiveRuns } from "./live-runs.ts";

const TOP = { first: 0, last: 3, isHeld: false };

/** A project, and a list of its runs that hears of them while its stream is open. */
function watch(filter: RunFilter, pageSize: number) {
  const all: RunSummary[] = [];
  const list = new LiveRuns(filter);
  const found = () => all.filter(({ status }) => !filter.status || status === filter.status).reverse();
  const world = {
    list,
    found,
    isOpen: true,
    set(index: number, status: RunStatus) {
      const at = Math.min(index, all.length);
      const run = { id: `run_${String(at).padStart(8, "0")}`, status, error: null } as RunSummary;
      all[at] = run;
      if (world.isOpen) list.hear(run);
    },
    load: (meanwhile = () => {}) =>
      list.load(async (cursor) => {
        const rest = found().filter(({ id }) => !cursor || id < cursor);
        const items = rest.slice(0, pageSize);
        meanwhile();
        return { items, nextCursor: rest.length > pageSize ? String(items.at(-1)?.id) : null };
      }),
    async settle() {
      for (let loads = 0; list.show().needsLoad; loads++) {
        expect(loads).toBeLessThan(500);
        await world.load();
      }
      return list.show();
    },
  };
  return world;
}

const brief = (runs: RunSummary[] = []) => runs.map(({ id, status }) => `${id} ${status}`);

test("held rows keep their places, and once let go they are the newest runs that the filter finds", async () => {
  const change = fc.tuple(fc.nat(60), fc.constantFrom<RunStatus>("running", "failed"));
  const move = fc.record({
    kind: fc.constantFrom("change", "change", "change", "load", "race", "close", "open", "hold", "free"),
    changes: fc.array(change, { maxLength: 8 }),
    first: fc.nat(12),
  });
  const property = fc.asyncProperty(fc.boolean(), fc.array(move, { size: "medium" }), async (isFiltered, moves) => {
    const world = watch(isFiltered ? { status: "failed" } : {}, 3);
    const { list } = world;
    const open = () => {
      world.isOpen = true;
      list.doubt();
    };
    let isHeld = false;
    for (const { kind, changes, first } of moves) {
      const before = list.show().rows?.map(({ id }) => id) ?? [];
      const apply = () => {
        for (const one of changes) world.set(...one);
      };
      if (kind === "change") apply();
      if (kind === "load" || kind === "race") await world.load(kind === "race" ? apply : undefined);
      if (kind === "close") world.isOpen = false;
      if (kind === "open") open();
      if (kind === "hold" || kind === "free") {
        isHeld = kind === "hold";
        list.look(isHeld ? { first, last: first + 3, isHeld } : TOP);
      }
      if (isHeld) expect((list.show().rows ?? []).slice(0, before.length).map(({ id }) => id)).toEqual(before);
    }
    if (!world.isOpen) open();
    await world.settle();
    list.look({ ...TOP, last: 1000 });
    expect(brief((await world.settle()).rows)).toEqual(brief(world.found()));
  });
  await fc.assert(property, { seed: 1, numRuns: 1000 });
});

test("a flood is not kept, whether the rows are held or not", async () => {
  const world = watch({}, 200);
  await world.settle();
  for (let index = 0; index < 5000; index++) {
    world.set(index, "completed");
    if (index % 100 === 0) world.list.show();
  }
  expect(brief(world.list.show().rows)).toEqual(brief(world.found().slice(0, KEPT_MAX_RUNS)));

  world.list.look({ ...TOP, isHeld: true });
  const { rows } = world.list.show();
  world.set(5000, "completed");
  expect(world.list.show()).toMatchObject({ rows, newCount: 1 });
  for (let index = 5001; index < 10_000; index++) world.set(index, "completed");
  expect(world.list.show()).toMatchObject({ rows, newCount: Infinity, needsLoad: false });

  world.list.look(TOP);
  expect(brief((await world.settle()).rows)).toEqual(brief(world.found().slice(0, 200)));
});

test("scrolling asks for a new drawing only when it holds the rows, lets them go or nears their end", async () => {
  const world = watch({}, 200);
  for (let index = 0; index < 500; index++) world.set(index, "completed");
  await world.settle();
  const look = (first: number) => world.list.look({ first, last: first + 20, isHeld: first > 0 });
  expect([1, 10, 70, 90, 95, 0].map(look)).toEqual([true, false, false, true, false, true]);
});
