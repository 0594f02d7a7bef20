import ipaddr from "ipaddr.js";

const GLOBAL_IPV6 = ipaddr.IPv6.parseCIDR("2000::/3");

/** What keeps an address from counting as the public internet, such as "a loopback address". Undefined if nothing does. */
export function whyNotPublic(address: string, ownAddresses: string[]): string | undefined {
  const parsed = ipaddr.process(address);
  const range = parsed.range();
  if (range === "loopback") return "a loopback address";
  if (range === "private" || range === "uniqueLocal") return "a private address";
  if (range === "linkLocal") return "a link-local address";
  if (range !== "unicast" || (parsed instanceof ipaddr.IPv6 && !parsed.match(GLOBAL_IPV6))) {
    return "a special-purpose address";
  }
  // From inside, the machine's public address leads past its firewall.
  const isOwn = ownAddresses.some((own) => ipaddr.process(own).toString() === parsed.toString());
  return isOwn ? "an address of the server itself" : undefined;
}
