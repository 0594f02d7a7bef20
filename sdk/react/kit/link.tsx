import type { ComponentProps, ReactNode } from "react";
import { useFoldwork } from "../context.ts";

/** To one of the console's `paths`. */
export function Link({ to, onClick, ...props }: { to: string } & ComponentProps<"a">): ReactNode {
  const { url, navigate } = useFoldwork();
  return (
    <a
      {...props}
      href={navigate ? to : new URL(to, url).href}
      onClick={(event) => {
        onClick?.(event);
        if (!navigate || event.defaultPrevented || event.metaKey || event.ctrlKey || event.shiftKey || event.altKey)
          return;
        event.preventDefault();
        navigate(to);
      }}
    />
  );
}

export function useNavigate(): (path: string) => void {
  const { url, navigate } = useFoldwork();
  return navigate ?? ((path) => location.assign(new URL(path, url)));
}
