import "./without-eval.ts";
import "@fontsource-variable/inter/wght.css";
import "@fontsource-variable/jetbrains-mono/wght.css";
import "../sdk/react/theme.css";
import "../sdk/react/kit/kit.css";
import "./shell/shell.css";
import { createRoot } from "react-dom/client";
import { navigate } from "wouter/use-browser-location";
import { ACCOUNT_PATH } from "../core/console-paths.ts";
import { FoldworkProvider } from "../sdk/react/provider.tsx";
import { Shell } from "./shell/shell.tsx";
import { applySavedTheme } from "./shell/theme.ts";

function signInAgain(): void {
  // Leaving would lose what was typed. The form says what is wrong, and another tab can sign in.
  if (document.querySelector("dialog[open] form")) return;
  location.assign(`${ACCOUNT_PATH}?${new URLSearchParams({ next: location.pathname + location.search })}`);
}

applySavedTheme();
createRoot(document.getElementById("console") as HTMLElement).render(
  <FoldworkProvider url={location.origin} token={null} navigate={navigate} onUnauthenticated={signInAgain}>
    <Shell />
  </FoldworkProvider>,
);
