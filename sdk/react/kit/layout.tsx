import type { ReactNode } from "react";

export interface SectionProps {
  title: string;
  description?: ReactNode;
  actions?: ReactNode;
  children: ReactNode;
}

export function Section({ title, description, actions, children }: SectionProps): ReactNode {
  return (
    <section className="fw-section">
      <header>
        <div>
          <h2>{title}</h2>
          {description && <p className="fw-muted">{description}</p>}
        </div>
        {actions && <div className="fw-row">{actions}</div>}
      </header>
      {children}
    </section>
  );
}

/** Names and their values. One with no value is left out. */
export function Facts({ facts }: { facts: Record<string, ReactNode> }): ReactNode {
  const shown = Object.entries(facts).filter(([, value]) => value || value === 0);
  return (
    <dl className="fw-facts">
      {shown.map(([name, value]) => (
        <div key={name}>
          <dt>{name}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}

export interface ChoiceProps<Value> {
  label: string;
  options: readonly (readonly [value: Value, title: string])[];
  value: Value;
  onChange(value: Value): void;
}

/** A few choices side by side. */
export function Segmented<Value extends string>({ label, options, value, onChange }: ChoiceProps<Value>): ReactNode {
  return (
    <fieldset className="fw-segmented" aria-label={label}>
      {options.map(([option, title]) => (
        <button key={option} type="button" aria-pressed={option === value} onClick={() => onChange(option)}>
          {title}
        </button>
      ))}
    </fieldset>
  );
}
