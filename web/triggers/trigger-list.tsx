import "./triggers.css";
import type { LucideIcon } from "lucide-react";
import type { ReactNode } from "react";
import type { Binding } from "../../core/manifest.ts";
import { lookOfKind } from "./kinds.tsx";
import { describeTrigger } from "./words.ts";

interface LineProps {
  icon: LucideIcon;
  title: string;
  details?: string[];
  /** At its end. */
  children?: ReactNode;
}

export function lineOf(binding: Binding, workflowName: string): LineProps {
  return { icon: lookOfKind(binding.kind)[1], ...describeTrigger(binding, workflowName) };
}

/** An item of a `trigger-lines` list. */
export function Line({ icon: Icon, title, details = [], children }: LineProps): ReactNode {
  return (
    <li>
      <Icon />
      <div className="fw-grow">
        <div>{title}</div>
        {details.length > 0 && <div className="fw-muted">{details.join(" ")}</div>}
      </div>
      {children}
    </li>
  );
}

export function TriggerList({ triggers, workflowName }: { triggers: Binding[]; workflowName: string }): ReactNode {
  return (
    <ul className="trigger-lines">
      {triggers.map((binding, index) => (
        // biome-ignore lint/suspicious/noArrayIndexKey: A binding has no other identity.
        <Line key={index} {...lineOf(binding, workflowName)} />
      ))}
    </ul>
  );
}
