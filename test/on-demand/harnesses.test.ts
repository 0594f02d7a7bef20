// The rest of the contract's rows, which `npm run test:harnesses` runs.
import { beforeAll, describe } from "vitest";
import { installProgram, machineProgramsFolder } from "../../cli/harnesses/install.ts";
import { agentContract } from "../support/agent-contract.ts";
import { COPILOT, COPILOT_ON_OPENAI, OPENCODE_ON_OPENAI } from "../support/harness-rows.ts";

const INSTALL_WAIT_MS = 15 * 60_000;

beforeAll(() => installProgram("copilot", machineProgramsFolder()), INSTALL_WAIT_MS);

describe.each([COPILOT, COPILOT_ON_OPENAI, OPENCODE_ON_OPENAI])("$kind on $api", agentContract);
