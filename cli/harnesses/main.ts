// Installs every harness program where the image has them.
import { PROGRAMS, PROGRAMS_FOLDER, type ProgramName } from "../../core/agents/programs.ts";
import { installProgram } from "./install.ts";

for (const name of Object.keys(PROGRAMS) as ProgramName[]) await installProgram(name, PROGRAMS_FOLDER);
