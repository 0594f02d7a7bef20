// The binding that core/outbound.ts connects through. workerd checks each address that a name resolves to.
import { ownAddresses } from "./own-addresses.ts";

/** What workerd counts as public, though it may lead into a private network. */
const SPECIAL_PURPOSE = ["0.0.0.0/8", "198.18.0.0/15", "64:ff9b::/32", "2002::/16", "fec0::/10"];

interface NetworkService {
  network: { allow: string[]; deny: string[]; tlsOptions: { trustBrowserCas: boolean } };
}

export function publicNetwork(): NetworkService {
  // From inside, the machine's public address leads past its firewall.
  const own = ownAddresses().map((address) => `${address}/${address.includes(":") ? 128 : 32}`);
  return { network: { allow: ["public"], deny: [...SPECIAL_PURPOSE, ...own], tlsOptions: { trustBrowserCas: true } } };
}
