import type { ReactNode } from "react";
import { Select, Time } from "../../sdk/react/kit/index.ts";
import { numberOf } from "./fields.ts";

const DAY_MS = 86_400_000;

export function ExpiryField(): ReactNode {
  return (
    <Select name="days" label="Expires" defaultValue="90">
      {[7, 30, 90, 365].map((days) => (
        <option key={days} value={days}>
          In {days} days
        </option>
      ))}
      <option value="">Never</option>
    </Select>
  );
}

export function expiryOf(fields: FormData): string | undefined {
  const days = numberOf(fields, "days");
  return days ? new Date(Date.now() + days * DAY_MS).toISOString() : undefined;
}

export const timeOrNever = (at: string | null): ReactNode =>
  at ? <Time at={at} /> : <span className="fw-muted">Never</span>;
