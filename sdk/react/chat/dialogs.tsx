// A row of a conversation is dropped once it is out of sight, so the dialog that it opens is kept above it.
import { createContext, Fragment, type ReactNode, use, useCallback, useState } from "react";

type Render = (close: () => void) => ReactNode;

const DialogContext = createContext<(render: Render) => void>(() => {});

/** Gives a function that shows a dialog, in place of the one that it showed before. */
export const useShowDialog = (): ((render: Render) => void) => use(DialogContext);

export function Dialogs({ children }: { children: ReactNode }): ReactNode {
  const [shown, setShown] = useState<{ render: Render; number: number }>();
  const show = useCallback((render: Render) => setShown((last) => ({ render, number: (last?.number ?? 0) + 1 })), []);
  return (
    <DialogContext value={show}>
      {children}
      <Fragment key={shown?.number}>{shown?.render(() => setShown(undefined))}</Fragment>
    </DialogContext>
  );
}
