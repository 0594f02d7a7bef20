// What the daemon loads in an agent's sandbox, and in no other.
import { Desk } from "./desk.ts";
import { startRelay } from "./relay.ts";
import { Runner } from "./runner.ts";

export async function startRunner(gatewayUrl: string): Promise<Runner> {
  // An agent that runs `pkill node` means its own programs.
  process.title = "foldwork-agent daemon.js";
  return new Runner(new Desk(await startRelay(gatewayUrl)));
}
