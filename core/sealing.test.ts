import { expect, test } from "vitest";
import { Sealer, sealerOf } from "./sealing.ts";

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

test("a previous key opens a value until it is resealed, and seals none", () => {
  const old = sealer.seal("value", "secret A");
  const rotating = sealerOf({ MASTER_KEY: keyOf(2), PREVIOUS_MASTER_KEYS: `${keyOf(3)}, ${keyOf(1)}\n` });
  expect(rotating.open(old, "secret A")).toBe("value");
  const resealed = rotating.reseal(old, "secret A") ?? "";
  expect(new Sealer(keyOf(2)).open(resealed, "secret A")).toBe("value");
  expect(() => sealer.open(resealed, "secret A")).toThrow("another master key");
  expect(rotating.reseal(resealed, "secret A")).toBeUndefined();
  expect(rotating.reseal(new Sealer(keyOf(4)).seal("value", "secret A"), "secret A")).toBeUndefined();
  expect(() => sealer.checkCurrent(rotating.keyId)).toThrow("another master key");
});
