// One running stack for the end-to-end tests that do not harm it.
import type { TestProject } from "vitest/node";
import { startMailbox } from "./mailbox.ts";
import { type Server, startStack } from "./stack.ts";

declare module "vitest" {
  interface ProvidedContext {
    stack: Server & { dataDir: string; pid: number; mailUrl: string };
  }
}

export default async function setup(project: TestProject) {
  const mailbox = await startMailbox();
  const { url, token, dataDir, pid, stop } = await startStack({ SERVER_ONLY: "kept from workflows", ...mailbox.env }, [
    "--regions",
    "east,west",
  ]);
  project.provide("stack", { url, token, dataDir, pid: pid(), mailUrl: mailbox.mailUrl });
  return () => stop().finally(mailbox.stop);
}
