import { type ReactNode, useId } from "react";
import { Button, type ButtonProps } from "./button.tsx";

/** Its children are links and buttons. The browser's popover closes it on Escape, and on a click elsewhere. */
export function Menu({ button, children }: { button: ButtonProps; children: ReactNode }): ReactNode {
  const id = useId();
  return (
    <>
      <Button {...button} popoverTarget={id} />
      {/* biome-ignore lint/a11y: It only hears the clicks of the links and buttons in it, which keys also make. */}
      <div id={id} popover="auto" className="fw fw-menu" onClick={({ currentTarget }) => currentTarget.hidePopover()}>
        {children}
      </div>
    </>
  );
}
