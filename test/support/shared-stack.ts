// One running stack for the end-to-end tests that do not harm it.
import type { TestProject } from "vitest/node";
import { startMailbox } from "./mailbox.ts";
import { startRegistry } from "./mcp-registry.ts";
import { type Server, startStack } from "./stack.ts";

declare module "vitest" {
  interface ProvidedContext {
    stack: Server & { dataDir: string; pid: number; mailUrl: string; registryUrl: string };
  }
}

export default async function setup(project: TestProject) {
  const mailbox = await startMailbox();
  const registry = await startRegistry();
  const env = { SERVER_ONLY: "kept from workflows", FOLDWORK_MCP_REGISTRY_URL: registry.url, ...mailbox.env };
  const { url, token, dataDir, pid, stop } = await startStack(env, ["--regions", "east,west"]);
  project.provide("stack", { url, token, dataDir, pid: pid(), mailUrl: mailbox.mailUrl, registryUrl: registry.url });
  return () => stop().finally(mailbox.stop).finally(registry.stop);
}
