import type { ResealReport } from "../core/operations/secrets.ts";
import type { Client } from "../sdk/client/index.ts";

export type ResealTotal = Omit<ResealReport, "nextCursor">;

export async function resealToEnd(client: Client): Promise<ResealTotal> {
  const total: ResealTotal = { keyId: "", resealed: 0, left: [] };
  let cursor: string | undefined;
  do {
    const { keyId, resealed, left, nextCursor } = await client.masterKey.reseal({ cursor });
    total.keyId = keyId;
    total.resealed += resealed;
    total.left.push(...left);
    cursor = nextCursor ?? undefined;
  } while (cursor !== undefined);
  return total;
}

export function describeLeft({ left }: ResealTotal): string {
  const lines = left.map(({ scope, what, reason }) => `  ${scope}, ${what}: ${reason}`);
  return ["These may still need the old key:", ...lines].join("\n");
}
