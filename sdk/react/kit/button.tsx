import { LoaderCircle } from "lucide-react";
import type { ComponentProps, ComponentType, ReactNode } from "react";
import { classes } from "./format.ts";
import { Link } from "./link.tsx";

export interface ButtonLook {
  tone?: "primary" | "danger" | "quiet";
  icon?: ComponentType<{ className?: string }>;
  isSmall?: boolean;
}

export interface ButtonProps extends ButtonLook, ComponentProps<"button"> {
  isBusy?: boolean;
  /** The name of a button that shows only its icon. */
  label?: string;
}

export function Button(props: ButtonProps): ReactNode {
  const { tone, icon: Icon, isSmall, isBusy, label, className, children, onClick, ...rest } = props;
  return (
    <button
      type="button"
      aria-label={label}
      title={label}
      {...rest}
      className={classes("fw-button", isSmall && "fw-small", !children && "fw-icon-only", className)}
      data-tone={tone}
      // Disabling it would drop the keyboard's focus.
      aria-disabled={isBusy || undefined}
      onClick={isBusy ? (event) => event.preventDefault() : onClick}
    >
      {isBusy ? <LoaderCircle className="fw-spin" /> : Icon && <Icon />}
      {children}
    </button>
  );
}

export function LinkButton(props: ButtonLook & ComponentProps<typeof Link>): ReactNode {
  const { tone, icon: Icon, isSmall, children, ...rest } = props;
  return (
    <Link {...rest} className={classes("fw-button", isSmall && "fw-small")} data-tone={tone}>
      {Icon && <Icon />}
      {children}
    </Link>
  );
}
