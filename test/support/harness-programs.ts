// Installs the programs that the tests run, before any test's clock starts. Test stacks share the machine's cache.
import { installProgram, machineProgramsFolder } from "../../cli/harnesses/install.ts";

export default async function setup() {
  const names = ["claude-code", "codex", "opencode"] as const;
  await Promise.all(names.map((name) => installProgram(name, machineProgramsFolder())));
}
