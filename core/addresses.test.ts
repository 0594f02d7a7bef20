import { expect, test } from "vitest";
import { whyNotPublic } from "./addresses.ts";

test.each([
  ["a loopback address", ["127.0.0.1", "127.255.0.9", "::1", "::ffff:127.0.0.1", "::ffff:7f00:1"]],
  ["a private address", ["10.0.0.1", "172.16.0.1", "172.31.255.255", "192.168.1.1", "fd00::1", "::ffff:10.0.0.1"]],
  ["a link-local address", ["169.254.0.1", "fe80::1", "fe80::1%eth0"]],
  [
    "a special-purpose address",
    ["0.0.0.0", "0.1.2.3", "100.64.0.1", "192.0.0.1", "198.18.0.1", "224.0.0.1", "240.0.0.1"],
  ],
  ["a special-purpose address", ["::", "::7f00:1", "64:ff9b::a00:1", "2002:a00:1::", "2001::1", "fec0::1", "ff02::1"]],
  [undefined, ["1.1.1.1", "172.32.0.1", "100.128.0.1", "::ffff:1.1.1.1", "2606:4700::1111"]],
])("finds %s in %j", (reason, addresses) => {
  expect(addresses.map((address) => whyNotPublic(address, []))).toEqual(addresses.map(() => reason));
});

test("the machine's own public address is refused, however it is written", () => {
  const own = ["1.2.3.4", "2606:4700::1"];
  expect(whyNotPublic("::ffff:1.2.3.4", own)).toBe("an address of the server itself");
  expect(whyNotPublic("2606:4700:0:0::0001", own)).toBe("an address of the server itself");
  expect(whyNotPublic("1.2.3.5", own)).toBeUndefined();
});
