import { type ComponentProps, type ReactNode, useId } from "react";
import { classes } from "./format.ts";

interface Labelled {
  label: string;
  hint?: ReactNode;
  /** For a filter or a search box, whose place says what it is. */
  isLabelHidden?: boolean;
}

interface ControlProps {
  id: string;
  "aria-describedby": string | undefined;
}

export function Field(props: Labelled & { children(control: ControlProps): ReactNode }): ReactNode {
  const { label, hint, isLabelHidden, children } = props;
  const id = useId();
  return (
    <div className="fw-field">
      <label htmlFor={id} className={isLabelHidden ? "fw-unseen" : undefined}>
        {label}
      </label>
      {children({ id, "aria-describedby": hint ? `${id}-hint` : undefined })}
      {hint && <small id={`${id}-hint`}>{hint}</small>}
    </div>
  );
}

export function TextField({
  label,
  hint,
  isLabelHidden,
  className,
  ...props
}: Labelled & ComponentProps<"input">): ReactNode {
  return (
    <Field {...{ label, hint, isLabelHidden }}>
      {(control) => <input autoComplete="off" {...control} {...props} className={classes("fw-input", className)} />}
    </Field>
  );
}

export function TextArea({
  label,
  hint,
  isLabelHidden,
  className,
  ...props
}: Labelled & ComponentProps<"textarea">): ReactNode {
  return (
    <Field {...{ label, hint, isLabelHidden }}>
      {(control) => <textarea {...control} {...props} className={classes("fw-input", className)} />}
    </Field>
  );
}

export function Select({
  label,
  hint,
  isLabelHidden,
  className,
  ...props
}: Labelled & ComponentProps<"select">): ReactNode {
  return (
    <Field {...{ label, hint, isLabelHidden }}>
      {(control) => <select {...control} {...props} className={classes("fw-input", className)} />}
    </Field>
  );
}

export function Checkbox({ label, hint, isLabelHidden, ...props }: Labelled & ComponentProps<"input">): ReactNode {
  return (
    <label className="fw-check">
      <input type="checkbox" {...props} />
      <span className={isLabelHidden ? "fw-unseen" : undefined}>
        {label}
        {hint && <small>{hint}</small>}
      </span>
    </label>
  );
}

/** Of a form's field, by its name. Empty where there is none. */
export const textOf = (fields: FormData, name: string): string => String(fields.get(name) ?? "");
