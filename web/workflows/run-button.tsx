import { Play } from "lucide-react";
import { type ReactNode, useState } from "react";
import { Button, type ButtonProps } from "../../sdk/react/kit/index.ts";
import { RunWorkflowDialog, type RunWorkflowDialogProps } from "../../sdk/react/schema-form/run-workflow-dialog.tsx";

export function RunButton({
  button,
  ...dialog
}: Omit<RunWorkflowDialogProps, "onClose"> & { button: ButtonProps }): ReactNode {
  const [isOpen, setOpen] = useState(false);
  return (
    <>
      <Button icon={Play} {...button} onClick={() => setOpen(true)}>
        {button.children ?? "Run"}
      </Button>
      {isOpen && <RunWorkflowDialog {...dialog} onClose={() => setOpen(false)} />}
    </>
  );
}
