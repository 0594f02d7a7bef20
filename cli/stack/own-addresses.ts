import { networkInterfaces } from "node:os";

export function ownAddresses(): string[] {
  return Object.values(networkInterfaces()).flatMap((entries = []) => entries.map((entry) => entry.address));
}
