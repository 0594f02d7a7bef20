import { Search } from "lucide-react";
import { lazy, type ReactNode, Suspense, useEffect, useState } from "react";
import { createPortal } from "react-dom";
import { ProjectContext } from "../../sdk/react/context.ts";

const Palette = lazy(() => import("./palette.tsx"));

export function PaletteButton({ projectId }: { projectId: string | undefined }): ReactNode {
  const [isOpen, setOpen] = useState(false);
  useEffect(() => {
    function onKey(event: KeyboardEvent): void {
      if (event.key !== "k" || !(event.metaKey || event.ctrlKey) || event.defaultPrevented) return;
      event.preventDefault();
      setOpen((wasOpen) => !wasOpen);
    }
    addEventListener("keydown", onKey);
    return () => removeEventListener("keydown", onKey);
  }, []);
  const palette = (
    <ProjectContext value={projectId}>
      <Suspense>
        <Palette onClose={() => setOpen(false)} />
      </Suspense>
    </ProjectContext>
  );
  return (
    <>
      <button
        type="button"
        className="sidebar-entry"
        aria-keyshortcuts="Control+K Meta+K"
        onClick={() => setOpen(true)}
      >
        <Search />
        <span className="fw-grow">Search</span>
        <kbd className="fw-secondary" aria-hidden>
          {navigator.userAgent.includes("Mac") ? "⌘K" : "Ctrl K"}
        </kbd>
      </button>
      {/* Outside the sidebar, which a phone hides. */}
      {isOpen && createPortal(palette, document.body)}
    </>
  );
}
