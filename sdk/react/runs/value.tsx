import { type ReactNode, useMemo } from "react";
import { Code } from "../content/code.tsx";

function indented(json: string): string {
  try {
    return JSON.stringify(JSON.parse(json), null, 2);
  } catch {
    // The log cuts a long value.
    return json;
  }
}

export function Value({ title, json }: { title: string; json: string }): ReactNode {
  return (
    <figure>
      <figcaption>{title}</figcaption>
      <Code text={useMemo(() => indented(json), [json])} language="json" />
    </figure>
  );
}
