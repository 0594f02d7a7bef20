import { CircleAlert, CircleCheck, X } from "lucide-react";
import { createContext, type ReactNode, use, useCallback, useRef, useState } from "react";
import { Button } from "./button.tsx";

type Show = (message: string | Error) => void;

const SHOWN_MS = 4000;

const ToastContext = createContext<Show>(() => {});

/** An error stays until it is dismissed or another message comes. */
export const useToast = (): Show => use(ToastContext);

export function Toasts({ children }: { children: ReactNode }): ReactNode {
  const [message, setMessage] = useState<string | Error>();
  const timer = useRef<ReturnType<typeof setTimeout>>(undefined);
  const show = useCallback<Show>((next) => {
    clearTimeout(timer.current);
    setMessage(next);
    if (typeof next === "string") timer.current = setTimeout(() => setMessage(undefined), SHOWN_MS);
  }, []);
  const isError = message instanceof Error;
  return (
    <ToastContext value={show}>
      {children}
      <div className="fw fw-toasts" aria-live="polite">
        {message && (
          <div className="fw-toast" data-tone={isError ? "danger" : "success"}>
            {isError ? <CircleAlert /> : <CircleCheck />}
            <span>{isError ? message.message : message}</span>
            <Button tone="quiet" isSmall icon={X} label="Dismiss" onClick={() => setMessage(undefined)} />
          </div>
        )}
      </div>
    </ToastContext>
  );
}
