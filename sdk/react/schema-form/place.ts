import { createContext, use } from "react";
import { formatPath } from "../../../core/json.ts";
import type { SchemaNode } from "../../../core/schema-nodes.ts";

export type Path = (string | number)[];

/** One place in the form's value. Undefined leaves it out. */
export interface PlaceProps {
  path: Path;
  label: string;
  value: unknown;
  onChange(value: unknown): void;
}

export interface Form {
  root: SchemaNode;
  /** By the server's path, such as `input.items[0].quantity`. */
  faults: Map<string, string>;
}

export const FormContext = createContext<Form>({ root: {}, faults: new Map() });

export const useFault = (path: Path): string | undefined => use(FormContext).faults.get(formatPath("input", path));

/** A refusal lists its causes as `PATH: REASON; PATH: REASON.` */
export function faultsOf(message: string): Form["faults"] {
  const causes = message.matchAll(/[.;] (input(?:\.[\w$]+|\[\d+\]|\["(?:[^"\\]|\\.)*"\])*): (.+?)(?=; input\b|\.?$)/g);
  return new Map(Array.from(causes, ([, path = "", reason = ""]) => [path, reason]));
}
