import { FUNCTION_MARK } from "../../core/options/values.ts";

/**
 * The program of the process that loads a bundle. It waits for the entry module's URL on its input, writes one
 * JSON report to descriptor 3 and exits, whatever timers are still open. It is text so that it starts without
 * loading the builder.
 */
export const EVALUATOR_SCRIPT = `
import { readFileSync, writeFileSync } from "node:fs";
const url = readFileSync(0, "utf8");
const exit = process.reallyExit.bind(process);
const sinkKeys = ["initialize", "writeBatch", "finalize", "concurrency", "retry", "rateLimits", "timeout"];
const toJson = (key, value) => {
  if (key === "origin" && value instanceof Error) return value.stack;
  if (typeof value === "function") return "${FUNCTION_MARK}" + Function.prototype.toString.call(value);
  // A sink may be an instance, whose methods are inherited and whose fields may hold cycles.
  if (key === "sink" && value instanceof Object) return Object.fromEntries(sinkKeys.map((key) => [key, value[key]]));
  return typeof value === "bigint" ? String(value) : value;
};
const report = (outcome) => {
  writeFileSync(3, JSON.stringify(outcome, toJson));
  exit(0);
};
// A thrown string has no stack, so load once more under the debugger to see where it comes from.
const findThrow = async () => {
  const session = new (await import("node:inspector")).Session();
  const scripts = new Map();
  let place = "";
  session.connect();
  session.on("Debugger.scriptParsed", ({ params }) => scripts.set(params.scriptId, params.url));
  session.on("Debugger.paused", ({ params: { callFrames: [{ location }] } }) => {
    const script = scripts.get(location.scriptId);
    if (script.startsWith(url)) place = "  at " + [url, location.lineNumber + 1, location.columnNumber + 1].join(":");
  });
  session.post("Debugger.enable");
  session.post("Debugger.setPauseOnExceptions", { state: "all" });
  await import(url + "?again").catch(() => {});
  return place;
};
const threw = async (error) => {
  const isError = typeof error?.stack === "string";
  const message = isError ? String(error) : (await import("node:util")).inspect(error);
  report({ status: "threw", message, stack: isError ? error.stack : await findThrow() });
};
process.on("uncaughtException", threw);
process.on("beforeExit", () => report({ status: "stalled" }));
process.exit = () => report({ status: "exited", stack: new Error().stack });
Error.stackTraceLimit = 30;
if (url) import(url).then(({ definitions }) => report({ status: "loaded", definitions })).catch(threw);
else exit(0);
`;
