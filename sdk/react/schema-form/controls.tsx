// The controls for one value. One whose text is not yet a value is invalid, so the browser holds back its form.
import { type ComponentProps, type ReactNode, useId, useState } from "react";
import { messageOf } from "../../../core/errors.ts";
import type { SchemaNode } from "../../../core/schema-nodes.ts";
import { Checkbox } from "../kit/form.tsx";
import { type PlaceProps, useFault } from "./place.ts";
import { isYesOrNo, kindOf } from "./shapes.ts";

export interface ControlProps extends PlaceProps {
  hint?: string;
  isRequired: boolean;
}

type Attributes = Pick<ComponentProps<"input">, "id" | "required" | "className" | "aria-describedby" | "aria-invalid">;

export function Fault({ id, children }: { id?: string; children: string | undefined }): ReactNode {
  return (
    children && (
      <small id={id} className="fw-form-fault">
        {children.charAt(0).toUpperCase() + children.slice(1)}
      </small>
    )
  );
}

export function Labelled(
  props: Omit<ControlProps, "value" | "onChange"> & { fault?: string; children(attributes: Attributes): ReactNode },
): ReactNode {
  const { path, label, hint, isRequired, children } = props;
  const id = useId();
  const refused = useFault(path);
  const fault = props.fault ?? refused;
  return (
    <div className="fw-field">
      <div className="fw-form-label">
        <label htmlFor={id}>{label}</label>
        {!isRequired && <small>Optional</small>}
      </div>
      {children({
        id,
        required: isRequired,
        className: "fw-input",
        "aria-invalid": fault !== undefined,
        "aria-describedby": [fault && `${id}-fault`, hint && `${id}-hint`].filter(Boolean).join(" ") || undefined,
      })}
      <Fault id={`${id}-fault`}>{fault}</Fault>
      {hint && <small id={`${id}-hint`}>{hint}</small>}
    </div>
  );
}

function whyInexact(text: string): string | undefined {
  const isInexact = /^-?\d+$/.test(text) ? !Number.isSafeInteger(Number(text)) : Math.abs(Number(text)) === Infinity;
  return isInexact ? `${text} is too large to be kept exactly as a number.` : undefined;
}

function refuseInexact(_name: string, value: unknown, context?: { source?: string }): unknown {
  const reason = typeof value === "number" && whyInexact(context?.source ?? "");
  if (reason) throw new Error(reason);
  return value;
}

export function JsonControl({ value, onChange, ...field }: ControlProps): ReactNode {
  const [fault, setFault] = useState<string>();
  return (
    <Labelled {...field} fault={fault}>
      {(attributes) => (
        <textarea
          {...attributes}
          className="fw-input fw-mono"
          spellCheck={false}
          autoCapitalize="off"
          placeholder="JSON"
          defaultValue={JSON.stringify(value, null, 2)}
          onBlur={({ target }) => setFault(target.validity.customError ? target.validationMessage : undefined)}
          onChange={({ target }) => {
            try {
              onChange(target.value.trim() === "" ? undefined : JSON.parse(target.value, refuseInexact));
              target.setCustomValidity("");
              setFault(undefined);
            } catch (error) {
              target.setCustomValidity(messageOf(error));
            }
          }}
        />
      )}
    </Labelled>
  );
}

/** A text area of one line, since an input would drop the line breaks of what is pasted. */
function TextControl({ value, onChange, ...field }: ControlProps): ReactNode {
  return (
    <Labelled {...field}>
      {(attributes) => (
        <textarea
          {...attributes}
          rows={1}
          value={typeof value === "string" ? value : ""}
          onChange={({ target }) => onChange(target.value || undefined)}
          onKeyDown={(event) => {
            const { form } = event.currentTarget;
            if (!form || event.key !== "Enter" || event.shiftKey || event.nativeEvent.isComposing) return;
            event.preventDefault();
            form.requestSubmit();
          }}
        />
      )}
    </Labelled>
  );
}

function NumberControl({ value, onChange, isWhole, ...field }: ControlProps & { isWhole: boolean }): ReactNode {
  return (
    <Labelled {...field}>
      {(attributes) => (
        <input
          {...attributes}
          type="number"
          step={isWhole ? 1 : "any"}
          defaultValue={typeof value === "number" ? value : ""}
          onChange={({ target }) => {
            target.setCustomValidity(whyInexact(target.value) ?? "");
            onChange(target.value === "" ? undefined : target.valueAsNumber);
          }}
        />
      )}
    </Labelled>
  );
}

function wallTimeOf(instant: string): string {
  const date = new Date(instant);
  return new Date(date.getTime() - date.getTimezoneOffset() * 60_000).toISOString().slice(0, 19);
}

/** On the browser's clock. The value is in UTC. */
function TimeControl({ value, onChange, ...field }: ControlProps): ReactNode {
  const [first] = useState(() => (typeof value === "string" ? wallTimeOf(value) : ""));
  return (
    <Labelled {...field}>
      {(attributes) => (
        <input
          {...attributes}
          type="datetime-local"
          step="any"
          max="9999-12-31T23:59"
          defaultValue={first}
          onChange={({ target }) => onChange(new Date(target.value).toJSON() ?? undefined)}
        />
      )}
    </Labelled>
  );
}

function ChoiceControl({ value, onChange, choices, ...field }: ControlProps & { choices: unknown[] }): ReactNode {
  if (field.isRequired && isYesOrNo(choices) && typeof value === "boolean")
    return (
      <Checkbox
        label={field.label}
        hint={field.hint}
        checked={value}
        onChange={({ target }) => onChange(target.checked)}
      />
    );
  return (
    <Labelled {...field}>
      {(attributes) => (
        <select
          {...attributes}
          value={choices.includes(value) ? choices.indexOf(value) : ""}
          onChange={({ target }) => onChange(target.value === "" ? undefined : choices[Number(target.value)])}
        >
          <option value="">{field.isRequired ? "Choose…" : "Not set"}</option>
          {choices.map((choice, index) => (
            <option key={JSON.stringify(choice)} value={index}>
              {typeof choice === "boolean" ? (choice ? "Yes" : "No") : String(choice) || "Empty"}
            </option>
          ))}
        </select>
      )}
    </Labelled>
  );
}

export function Control({ variant, ...props }: ControlProps & { variant: SchemaNode }): ReactNode {
  switch (kindOf(variant)) {
    case "choice":
      return <ChoiceControl {...props} choices={variant.enum ?? []} />;
    case "text":
      return <TextControl {...props} />;
    case "time":
      return <TimeControl {...props} />;
    case "number":
      return <NumberControl {...props} isWhole={variant.type === "integer"} />;
    default:
      return <JsonControl {...props} />;
  }
}
