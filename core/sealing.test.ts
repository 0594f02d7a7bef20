import { expect, test } from "vitest";
import { Sealer } from "./sealing.ts";

const keyOf = (byte: number) => Buffer.alloc(32, byte).toString("base64");
const sealer = new Sealer(keyOf(1));

test("a value opens only whole, under its key and for its purpose", () => {
  const sealed = sealer.seal("pässword\0", "secret A");
  expect(sealed).not.toBe(sealer.seal("pässword\0", "secret A"));
  expect(sealer.open(sealed, "secret A")).toBe("pässword\0");
  expect(() => sealer.open(sealed, "secret B")).toThrow("authenticate");
  expect(() => sealer.open(sealed.slice(0, -4), "secret A")).toThrow("authenticate");
  expect(() => new Sealer(keyOf(2)).open(sealed, "secret A")).toThrow("another master key");
});

test("a missing or short master key is refused", () => {
  expect(() => new Sealer(undefined)).toThrow("MASTER_KEY");
  expect(() => new Sealer("c2hvcnQ=")).toThrow("32 random bytes");
});
