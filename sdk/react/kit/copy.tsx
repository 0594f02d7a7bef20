import { Check, Copy } from "lucide-react";
import { type ReactNode, useState } from "react";
import { Button } from "./button.tsx";
import { useToast } from "./toast.tsx";

export function CopyButton({ text, label = "Copy" }: { text: string; label?: string }): ReactNode {
  const [isCopied, setCopied] = useState(false);
  const toast = useToast();
  async function copy(): Promise<void> {
    await navigator.clipboard.writeText(text);
    setCopied(true);
    setTimeout(() => setCopied(false), 1500);
  }
  const refused = (): void => toast(new Error("The browser would not copy it. Select the text and copy it yourself."));
  return (
    <Button
      tone="quiet"
      isSmall
      icon={isCopied ? Check : Copy}
      label={isCopied ? "Copied" : label}
      onClick={() => copy().catch(refused)}
    />
  );
}

/** A URL, a token or a command, with a button that copies it. */
export function Copyable({ text, label }: { text: string; label?: string }): ReactNode {
  return (
    <div className="fw-copyable">
      <code>{text}</code>
      <CopyButton text={text} label={label} />
    </div>
  );
}
