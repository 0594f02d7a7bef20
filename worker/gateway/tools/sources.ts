import { connectionTools } from "./connections/source.ts";
import { otherSessionTools } from "./other-sessions.ts";
import { ownTools } from "./own.ts";
import { registryTools } from "./registry.ts";
import { resultTools } from "./result.ts";
import { subagentTools } from "./subagents.ts";
import type { ToolSource } from "./tool.ts";

/** Each turn asks all of them before its first call to the model. A call asks in order, so a slow one goes last. */
export const SOURCES: ToolSource[] = [
  // Of two tools with one name, the first counts.
  ownTools,
  resultTools,
  subagentTools,
  otherSessionTools,
  registryTools,
  connectionTools,
];
