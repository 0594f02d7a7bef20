import "./schema-form.css";
import { type ReactNode, useMemo, useRef, useState } from "react";
import type { JsonSchema } from "../../../core/manifest.ts";
import type { SchemaNode } from "../../../core/schema-nodes.ts";
import { humanize, Segmented } from "../kit/index.ts";
import { JsonControl } from "./controls.tsx";
import { type NodeProps, Place } from "./fields.tsx";
import { FormContext, faultsOf, type PlaceProps } from "./place.ts";
import { isRecord, kindOf, shapeOf, webhookPayloadOf } from "./shapes.ts";

export interface SchemaFormProps {
  schema: JsonSchema;
  /** Begin with `blankOf(schema)`. To put another value in its place, give the form a new `key`. */
  value: unknown;
  onChange(value: unknown): void;
  label?: string;
  /** A refusal of the value, whose causes are shown beside their fields. */
  error?: Error | null;
}

const MODES = [
  ["form", "Form"],
  ["json", "JSON"],
] as const;

/** Asks for what a sender would send. The rest of the input stays as it is. */
function WebhookFields({ payload, value, onChange }: PlaceProps & { payload: SchemaNode }): ReactNode {
  const input = isRecord(value) ? value : {};
  const given = isRecord(input.payload) ? input.payload : {};
  const { properties = {}, required = [] } = payload;
  const placeOf = (name: string): NodeProps => ({
    node: properties[name],
    path: ["payload", name],
    label: humanize(name),
    isOptional: !required.includes(name),
    value: given[name],
    onChange: (next) => onChange({ ...input, payload: { ...given, [name]: next } }),
  });
  const more = ["headers", "query"].filter((name) => properties[name]);
  return (
    <>
      <Place {...placeOf("body")} isBare />
      {more.length > 0 && (
        // The browser cannot point to a field that is folded away.
        <details onInvalidCapture={({ currentTarget }) => currentTarget.setAttribute("open", "")}>
          <summary className="fw-muted">{humanize(more.join(" and "))}</summary>
          <div className="fw-stack">
            {more.map((name) => (
              <Place key={name} {...placeOf(name)} />
            ))}
          </div>
        </details>
      )}
    </>
  );
}

/** The fields for a value of a JSON Schema. Put it in a `<form>`, which is held back while one is invalid. */
export function SchemaForm({ schema, value, onChange, label = "Input", error }: SchemaFormProps): ReactNode {
  const root: SchemaNode = schema;
  const form = useMemo(() => ({ root, faults: faultsOf(error?.message ?? "") }), [root, error]);
  const [mode, setMode] = useState<"form" | "json">("form");
  const element = useRef<HTMLDivElement>(null);
  const { variants } = shapeOf(root, root);
  const payload = webhookPayloadOf(root);
  const place = { path: [], label, value, onChange };
  function switchTo(next: typeof mode): void {
    // Text that is not yet a value would be lost.
    const controls = element.current?.querySelectorAll<HTMLInputElement>("input, textarea") ?? [];
    const unread = [...controls].find(({ validity }) => validity.customError || validity.badInput);
    if (unread) unread.reportValidity();
    else setMode(next);
  }
  if (variants.length === 0) return <p className="fw fw-muted">It takes no {label.toLowerCase()}.</p>;
  return (
    <FormContext value={form}>
      <div ref={element} className="fw fw-stack fw-form">
        {variants.some((variant) => kindOf(variant) !== "any") && (
          <div className="fw-row">
            <span className="fw-grow fw-muted">
              {payload && mode === "form" && "The body of the webhook's request"}
            </span>
            <Segmented label="Edit as" options={MODES} value={mode} onChange={switchTo} />
          </div>
        )}
        {mode === "json" && <JsonControl {...place} isRequired />}
        {mode === "form" &&
          (payload ? <WebhookFields {...place} payload={payload} /> : <Place {...place} node={root} isBare />)}
      </div>
    </FormContext>
  );
}
