// The calls of what a step's callback is given: waits, children, a flow's steps, and calls to the host.
import type { CallExpression } from "oxc-parser";
import { capitalize, humanize } from "../../../core/words.ts";
import { type Drawn, drawn } from "./drawn.ts";
import type { Code, Context, Value, Values } from "./values.ts";
import { wordsOf } from "./words.ts";

export interface Reader {
  values: Values;
  /** The workflow that a value is, if the project exports it. */
  workflowOf(value: Value): { name: string; displayName?: string; description?: string } | undefined;
}

export function known(settings: Record<string, string | undefined>): Drawn["settings"] {
  const entries = Object.entries(settings).filter((entry): entry is [string, string] => entry[1] !== undefined);
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}

function hostCall(call: Code, keys: string[]): Drawn | undefined {
  const [area, ...names] = keys.slice(keys.findIndex((key) => key !== "context" && key !== "now"));
  const [first = "", ...rest] = names.flatMap((name) => name.replace(/^catamorphic\./, "").split("."));
  const label = humanize(first) + (rest.length > 0 ? `: ${humanize(rest.join(" ")).toLowerCase()}` : "");
  if (area === "host") return drawn(call, "host", label);
  if (area === "connections") return drawn(call, "connection", label);
  if (area !== "documents") return undefined;
  return drawn(call, "document", `${label} ${["list", "search"].includes(first) ? "documents" : "a document"}`);
}

/** Undefined for a call of anything else on it, such as a method of the input. */
export function contextCall(reader: Reader, call: Code<CallExpression>, { of, keys }: Context): Drawn | undefined {
  const { values } = reader;
  if (keys.length !== 1 || of === "other") return hostCall(call, keys);
  // In a flow each takes its name first.
  const offset = of === "flow" ? 1 : 0;
  const loggedAs = of === "flow" ? values.partsOf(values.argument(call, 0)) : undefined;
  const shown = (value: Value): string | undefined => {
    const parts = values.partsOf(value);
    return parts.some(Boolean) ? parts.join("…") : undefined;
  };
  const name = loggedAs?.some(Boolean) ? capitalize(loggedAs.join("…")) : undefined;
  const argument = (index: number, ...path: string[]): Value =>
    values.member(values.argument(call, offset + index), ...path);
  const timeout = shown(argument(0, "timeout"));

  switch (`${of}.${keys[0]}`) {
    case "flow.step":
      return drawn(call, "flowStep", name ?? "A step", {
        loggedAs,
        settings: known({
          Attempts: shown(argument(1, "retry", "maxAttempts")),
          "Time limit": shown(argument(1, "timeout")),
        }),
      });
    case "boundary.pause":
    case "flow.waitFor": {
      const signal = shown(argument(0, "signal"));
      return drawn(call, "pause", signal ? `Wait for “${signal}”` : "Wait for an answer", {
        loggedAs,
        signal: values.textOf(argument(0, "signal")),
        detail: timeout && `For up to ${timeout}`,
        settings: known({ Name: name, "Time limit": timeout }),
      });
    }
    case "boundary.sleep":
    case "flow.sleep":
      return drawn(call, "sleep", `Wait ${shown(argument(0)) ?? "a while"}`, { loggedAs, detail: name });
    case "boundary.approval":
    case "flow.approval": {
      const list = argument(0, "approvers");
      const approvers =
        list?.is === "code" && list.node.type === "ArrayExpression" ? wordsOf(list.file, list.node) : undefined;
      return drawn(call, "approval", shown(argument(0, "title")) ?? name ?? "Ask for approval", {
        loggedAs,
        description: shown(argument(0, "details")),
        settings: known({ Approvers: approvers, "Time limit": timeout }),
      });
    }
    case "boundary.callWorkflow":
    case "flow.call": {
      const child = reader.workflowOf(argument(0));
      const label = child ? (child.displayName ?? humanize(child.name)) : (name ?? "Run another workflow");
      return drawn(call, "child", label, { loggedAs, workflowName: child?.name, description: child?.description });
    }
    default:
      return undefined;
  }
}
